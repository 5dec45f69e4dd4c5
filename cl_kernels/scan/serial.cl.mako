## A scan in which a work item walks a chunk alone; see state.cl.mako. This is the CPU form, and on
## a GPU it takes the lines that lie side by side in memory.
##
##   width: neighbouring lines in a unit, of `columns` in all, from the operand `column` on
##
## Launch any number of groups: they stride over `blocks`.
<%namespace name="scan" file="state.cl.mako"/>
<%
    is_whole_sum = (recipe.operation == "add" and recipe.dtype.kind in "iu"
                    and not recipe.is_segmented)
    counts_bools = is_totals and is_whole_sum and source is not None and source.kind == "b"
%>
${scan.state(recipe, source)}
KERNEL(${group_size}) scan_serial(
    ${scan.parameters(recipe, source, is_totals, rank)},
    index_t out_lane_stride, index_t source_lane_stride, index_t columns, int run,
    index_t blocks, int units_per_item)
{
    for (uindex_t block = get_group_id(0); block < blocks; block += get_num_groups(0))
    for (int turn = 0; turn < units_per_item; turn++) {
        const index_t unit = (block * units_per_item + turn) * ${group_size} + get_local_id(0);
        if (unit >= units) break;
        ${scan.locate(is_totals, rank, "unit", "run")}
% if width == 1:
        state_t running = nothing();
    % if not is_totals:
        if (start_unit > 0) running = totals[-totals_step];
    % endif
        int k = 0;
    % if counts_bools:
        ## A byte's count cannot overflow in a block of this many vectors.
        for (; source_step == 1 && k + 256 <= count; k += 256) {
            uchar16 ones = 0;
            for (int n = 0; n < 16; n++) ones += min(vload16(n, source + k), (uchar16)1);
            const ushort8 eight = convert_ushort8(ones.lo) + convert_ushort8(ones.hi);
            const ushort4 four = eight.lo + eight.hi;
            running.value += four.x + four.y + four.z + four.w;
        }
    % endif
    % for together in (4, 1):
        for (; k + ${together} <= count; k += ${together}) {
        % for n in range(together):
            const state_t s${n} =
                lifted(element_of(source[(k + ${n}) * source_step]), start_unit + k + ${n});
        % endfor
        % if is_totals:
            <% all_joined = "s0" if together == 1 else "joined(joined(s0, s1), joined(s2, s3))" %>
            running = joined(running, ${all_joined});
        % else:
            % for n in range(together):
            running = joined(running, s${n});
            out[(k + ${n}) * out_step] = result_of(running);
            % endfor
        % endif
        }
    % endfor
    % if is_totals:
        *totals = running;
    % endif
% else:
        const int lanes = min((index_t)${width}, columns - column_unit);
        state_t running[${width}];
        for (int lane = 0; lane < lanes; lane++) {
            running[lane] = nothing();
    % if not is_totals:
            if (start_unit > 0) running[lane] = totals[lane - totals_step];
    % endif
        }
        for (int k = 0; k < count; k++)
        for (int lane = 0; lane < lanes; lane++) {
            <% element = "element_of(source[k * source_step + lane * source_lane_stride])" %>
            const state_t s = joined(running[lane], lifted(${element}, start_unit + k));
            running[lane] = s;
    % if not is_totals:
            out[k * out_step + lane * out_lane_stride] = result_of(s);
    % endif
        }
    % if is_totals:
        for (int lane = 0; lane < lanes; lane++) totals[lane] = running[lane];
    % endif
% endif
    }
}
