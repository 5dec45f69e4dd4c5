## LU with partial pivoting of a column-major panel that fits a group's registers. GPU form.
##
## The results are those of lu_panel_runs.cl.mako. A work item holds whole rows. A swap exchanges
## two rows' positions, not their values. Each step turns the rows round by one register as it
## updates them, so the current column is always the first, and the loop needs no unrolling.
##
##   dtype, group_size
##   width: the most columns
##   item_rows: the rows that an item holds
##
## Launch one group per matrix. Needs columns <= rows <= group_size * item_rows.
<%namespace name="common" file="common.cl.mako"/>
<%
    t = lib.type(dtype)
    zero = lib.helper("values", "zero", t) + "()"
    finalists = 1 << (group_size.bit_length() - 1) // 2

    def largest(terms):
        half = len(terms) // 2
        return f"max({largest(terms[:half])}, {largest(terms[half:])})" if half else terms[0]
%>
KERNEL(${group_size}) factor_lu_panel_held(
    ${common.panel_parameters("int")})
{
    const int item = get_local_id(0);
    ${common.own_panel(t)}
    local ${t} pivot_row[${width}] __attribute__((aligned(16)));
    local ${t.real} ranks[${group_size}], final_ranks[${finalists}] __attribute__((aligned(16)));
    local int best_position;

% for n in range(item_rows):
    int position${n} = item + ${n * group_size} < rows ? item + ${n * group_size} : -1;
    % for c in range(width):
    ${t} x${n}_${c} = position${n} >= 0 && ${c} < columns
        ? ${common.read(t, f"panel + {c} * pitch + position{n}")} : ${zero};
    % endfor
% endfor
    barrier(CLK_GLOBAL_MEM_FENCE);

    #pragma unroll 1
    for (int j = 0; j < columns; j++) {
% for n in range(item_rows):
        const ${t.real} rank${n} = position${n} >= j ? ${common.pivot_rank(t, f"x{n}_0")} : -1;
% endfor
        const ${t.real} own_best = ${largest([f"rank{n}" for n in range(item_rows)])};
        ranks[item] = own_best;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < ${finalists}) {
            <% rivals = [f"ranks[item + {n}]" for n in range(0, group_size, finalists)] %>
            final_ranks[item] = ${largest(rivals)};
            if (item == 0) best_position = INT_MAX;
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        const ${t.real} best = ${largest([f"final_ranks[{n}]" for n in range(finalists)])};
        if (own_best == best) {
            int earliest = INT_MAX;
% for n in range(item_rows):
            if (rank${n} == best) earliest = min(earliest, position${n});
% endfor
            atomic_min(&best_position, earliest);
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        const int chosen = best_position;
% for n in range(item_rows):
        if (position${n} == chosen) {
            ## Its last j registers hold finished columns, which must not be updated.
    % for c in range(width):
            pivot_row[${c}] = j < ${width - c} ? x${n}_${c} : ${zero};
    % endfor
        }
        position${n} = position${n} == chosen ? j : position${n} == j ? chosen : position${n};
% endfor
        if (item == ${group_size - 1}) {
            pivots[j] = first_position + chosen;
            if (best == 0) ${common.fail("first_position + j")}
        }
        barrier(CLK_LOCAL_MEM_FENCE);

        const ${t} pivot = pivot_row[0];
% for n in range(item_rows):
        const bool is_below${n} = position${n} > j && best != 0;
        ${t} multiplier${n} = ${zero};
        if (is_below${n}) multiplier${n} = ${lib.op("divide", t, t)}(x${n}_0, pivot);
        const ${t} finished${n} = is_below${n} ? multiplier${n} : x${n}_0;
% endfor
% for c in range(1, width):
    % for n in range(item_rows):
        x${n}_${c - 1} =
            ${common.less_product(t, f"x{n}_{c}", f"multiplier{n}", f"pivot_row[{c}]")};
    % endfor
% endfor
% for n in range(item_rows):
        x${n}_${width - 1} = finished${n};
% endfor
    }

% for c in range(width):
    if (columns >= ${width - c}) {
        global ${t.stored} *column = panel + (columns - ${width - c}) * pitch;
    % for n in range(item_rows):
        if (position${n} >= 0) ${common.write(t, f"column + position{n}", f"x{n}_{c}")}
    % endfor
    }
% endfor
}
