## Ends a sum at indices: adds each cell to its element of `target`. Where nothing was added, the
## element is not touched, since it may lie in a gap of the user's view.
##
##   kept:    the target's dtype, which is real
##   working: the dtype of the addition
##   given:   None if a cell is a plain sum of that dtype, in `copies` parts that lie `copy_stride`
##            apart. Otherwise the dtype of the terms that fixed_point.cl.mako summed in `words`.
##   dtype:   None if the cells lie as the target does. Otherwise there are cells for each index, of
##            this integer type, and only those of one among equal indices were added to.
##   rank, run, group_size: see walk.cl.mako
##
## Launch any number of groups.
<%namespace name="fixed" file="fixed_point.cl.mako"/>
<%namespace name="walk" file="walk.cl.mako"/>
<%
    operands, kept_t, t = ["cell", "target", "indices"], lib.type(kept), lib.type(working)
    add, load = lib.op("add", t, t), lib.helper("memory", "load", t)

    def cast(value, source, result):
        return value if source == result else f"{lib.op('cast', source, result=result)}({value})"
%>
${fixed.sums(given, t, words) if given else ""}

KERNEL(${group_size}) add_cells(
    ${memory.parameter("target", "")}, ${memory.parameter("cells", "")},
    ${memory.parameter("indices")},
    ${walk.parameters(operands)}, index_t extent, index_t axis_stride,
    int copies, index_t copy_stride, long scales_start, int digit_bits)
{
    ${memory.pointers(target=kept_t)}
    ${memory.pointer("indices", dtype) if dtype else ""}
    global uchar *cells = cells_buffer + cells_offset;
    <%walk:each_element operands="${operands}">
% if given:
        const uint scale = ((global const uint *)(cells + scales_start))[cell_at];
        if (!scale) continue;
        global const long *words = (global const long *)cells + cell_at * ${words};
% else:
        global ${t.stored} *parts = (global ${t.stored} *)cells + cell_at;
        ${t} sum = ${load}(parts, 0, 1);
        for (int copy = 1; copy < copies; copy++)
            sum = ${add}(sum, ${load}(parts + copy * copy_stride, 0, 1));
    % if t.kind == "f":
        ## These sums start as -0.0, which changes no number.
        const bool is_zero = ${lib.op("equal", t, t, result=t.truth)}(
            sum, ${lib.helper("values", "zero", t)}());
        const bool is_empty = is_zero & ${lib.op("signbit", t, result=t.truth)}(sum);
    % else:
        const bool is_empty = !sum;
    % endif
% endif
        ${walk.slot() if dtype else "const index_t slot = 0;"}
        global ${kept_t.stored} *element = target + (target_at + slot * axis_stride);
% if not given:
        ## A CPU would mispredict a branch here. So an empty cell takes the useless result itself.
        element = is_empty ? (global ${kept_t.stored} *)parts : element;
% endif
        <% load_kept = lib.helper("memory", "load", kept_t) %>
        const ${t} old = ${cast(f"{load_kept}(element, 0, 1)", kept_t, t)};
        <% new = "plus_cell(old, words, scale, digit_bits)" if given else f"{add}(old, sum)" %>
        ${lib.helper("memory", "store", kept_t)}(element, 0, 1, ${cast(new, t, kept_t)});
    </%walk:each_element>
}
