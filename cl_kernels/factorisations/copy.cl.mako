## Copies a batch of matrices into or out of a workspace, with its own rule for each triangle.
##
##   dtype, batch_rank
##   group_size, lanes: groups of one move squares of lanes x lanes. In larger groups, each 32
##       items cover 4 rows of 8, which fills whole memory sectors in either orientation
##   tile: the side of the square that a group copies
##   rules: the CopyRule enumeration. `below`, `above` and `on_diagonal` each take one of its values
##   status_use: the StatusUse enumeration, for `use_of_status`
##
## Each triangle reads the source through its own strides, so one can mirror the other.
## Launch tiles_down * tiles_across groups per matrix.
<%namespace name="common" file="common.cl.mako"/>
<%
    t, wide = lib.type(dtype), lib.type(dtype, lanes)
    items_across = min(8, group_size)
    load, store = lib.helper("memory", "load", wide), lib.helper("memory", "store", wide)
%>
<%def name="copy_element()">
<%
    from_below = "row * below_row_stride + column * below_column_stride"
    from_above = "row * above_row_stride + column * above_column_stride"
    destination = "target + row * target_row_stride + column * target_column_stride"
%>
        const int rule = row > column ? below : row < column ? above : on_diagonal;
        ${t} value = ${common.from_real(t, f"rule == {rules.ONE:d}")};
        if (rule >= ${int(rules.COPY)})
            value = ${common.read(t, f"source + (row > column ? {from_below} : {from_above})")};
% if t.kind == "c":
        value.im = rule == ${int(rules.CONJUGATE)} ? -value.im
            : rule == ${int(rules.REAL_PART)} ? 0 : value.im;
% endif
        if (rule != ${int(rules.KEEP)}) ${common.write(t, destination, "value")}
</%def>
KERNEL(${group_size}) factor_copy(
    ${memory.parameter("target", "")}, ${memory.parameter("source")},
    ${memory.parameter("status", "")},
    ${loops.parameters("batch", batch_rank, ["target", "source"])}
    index_t target_row_stride, index_t target_column_stride, index_t rows, index_t columns,
    int below, index_t below_row_stride, index_t below_column_stride,
    int above, index_t above_row_stride, index_t above_column_stride,
    int on_diagonal, int use_of_status, int tiles_down, int tiles_across)
{
    ${memory.pointers(status="int")}
    if (use_of_status == ${int(status_use.CLEAR)} && get_global_id(0) == 0) *status = INT_MAX;
    if (use_of_status == ${int(status_use.OBEY)} && *status != INT_MAX) return;
    const int group = get_group_id(0);
    <% matrix = "group / (tiles_down * tiles_across)" %>
    ${loops.locate("batch", batch_rank, ["target", "source"], matrix)}
    ${memory.pointers(target=t, source=t)}
    target += target_batch;
    source += source_batch;
    const index_t top = (index_t)(group / tiles_across % tiles_down) * ${tile},
        left = (index_t)(group % tiles_across) * ${tile};
    const index_t bottom = min(rows, top + ${tile}), right = min(columns, left + ${tile});

% if lanes == 1:
    const int item = get_local_id(0);
    <% items_down = group_size // items_across %>
    for (index_t row = top + item / ${items_across}; row < bottom; row += ${items_down})
    for (index_t column = left + item % ${items_across}; column < right;
         column += ${items_across}) {
        ${copy_element()}
    }
% else:
    for (index_t i = top; i < bottom; i += ${lanes})
    for (index_t j = left; j < right; j += ${lanes}) {
        const int side = i > j ? below : above;
        const index_t row_stride = i > j ? below_row_stride : above_row_stride;
        const index_t column_stride = i > j ? below_column_stride : above_column_stride;
        if (i != j && side == ${int(rules.KEEP)}) continue;
        const bool is_whole =
            i != j && i + ${lanes} <= bottom && j + ${lanes} <= right && target_column_stride == 1;
        global ${t.stored} *to = target + i * target_row_stride + j;
        global const ${t.stored} *from = source + i * row_stride + j * column_stride;
        if (is_whole && side == ${int(rules.ZERO)}) {
            <% zero = lib.helper("values", "zero", wide) %>
            for (int line = 0; line < ${lanes}; line++)
                ${store}(to + line * target_row_stride, 1, ${lanes}, ${zero}());
        } else if (is_whole && column_stride == 1) {
            for (int line = 0; line < ${lanes}; line++) {
                const ${wide} run = ${load}(from + line * row_stride, 1, ${lanes});
                ${store}(to + line * target_row_stride, 1, ${lanes},
                    ${common.conjugate_if(wide, f"side == {rules.CONJUGATE:d}", "run")});
            }
        } else if (is_whole && row_stride == 1) {
    % for line in range(lanes):
            ${wide} run${line} = ${load}(from + ${line} * column_stride, 1, ${lanes});
            run${line} = ${common.conjugate_if(wide, f"side == {rules.CONJUGATE:d}", f"run{line}")};
    % endfor
    % for line in range(lanes):
            <% across = [capture(values.part, wide, f"run{each}", line) for each in range(lanes)] %>
            ${store}(to + ${line} * target_row_stride, 1, ${lanes}, ${values.vector(wide, across)});
    % endfor
        } else {
            for (index_t row = i; row < min(bottom, i + ${lanes}); row++)
            for (index_t column = j; column < min(right, j + ${lanes}); column++) {
                ${copy_element()}
            }
        }
    }
% endif
}
