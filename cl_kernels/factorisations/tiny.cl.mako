## Factors or solves with tiny matrices. A work item holds a whole one in its registers.
##
##   dtype, batch_rank, group_size, n: the order
##   method: "inv", "solve", "det", "slogdet", "cholesky", "cho_solve" or "inv_spd". Or the
##       triangle to solve with, "lower" or "upper", which ends in " unit" if its diagonal is ones
##   is_staged: whether matrices pass through local memory, so that a group moves them in runs
##
## Launch an item for each n columns of each matrix of `out`, which must overlap no operand. The
## nest also gives the item's `matrix` and `first` column. With no `items` it clears the status.
## For determinants, `out` and `b` are the `values` and `logarithms` of determinant.cl.mako.
<%namespace name="common" file="common.cl.mako" import="each, less_product, from_real"/>
<%namespace name="determinant" file="determinant.cl.mako"/>
<%
    t, operands = lib.type(dtype), ["out", "a", "b", "matrix", "first"]
    is_det, is_lu = method.endswith("det"), method in ("inv", "solve", "det", "slogdet")
    is_unit, space = method.endswith("unit"), "local" if is_staged else "global"
    load, store = (lib.helper("memory", way, t, "unaligned", space) for way in ("load", "store"))
    divide, conj = lib.op("divide", t, t), lib.op("conj", t)
    ## Each substitution has its rows and columns in order, its entry, and whether it divides.
    down = "i = p, k = q", "m[i][k]", not (is_lu or is_unit)
    entry = f"{conj}(m[k][i])" if method in ("cho_solve", "inv_spd") else "m[i][k]"
    up = f"i = {n - 1} - p, k = {n - 1} - q", entry, not is_unit
    passes = {"lower": [down], "upper": [up]}.get(method.split()[0], [down, up])
    swap = "{{ {0} u = {1}, v = {2}; {1} = chosen == i ? v : u; {2} = chosen == i ? u : v; }}"

    def at(x, row, column):
        own = f"{x} + {x}_batch + {row} * {x}_row_stride + {column} * {x}_column_stride"
        return f"tile[item] + {row} * {n} + {column}" if is_staged else own
%>
## Moves the group's matrices of `x` to the tile or from it, each up to its column `last`.
<%def name="move(x, last)">
    barrier(CLK_LOCAL_MEM_FENCE);
    starts[item] = ${x}_batch, lasts[item] = ${last};
    barrier(CLK_LOCAL_MEM_FENCE);
    #pragma unroll ${n}
    for (uint turn = 0; turn < ${n * n}; turn++) {
        const uint place = turn * ${group_size} + item, owner = place / ${n * n};
        const int cell = place % ${n * n}, column = min(cell % ${n}, lasts[owner]);
        const index_t line = starts[owner] + cell / ${n} * ${x}_row_stride;
        <% far, near = f"{x}[line + column * {x}_column_stride]", "tile[owner][cell]" %>
        ${f"if (column == cell % {n}) {far} = {near}" if x == "out" else f"{near} = {far}"};
    }
    barrier(CLK_LOCAL_MEM_FENCE);
</%def>
KERNEL(${group_size}) factor_tiny(
    ${memory.parameter("out", "")}, ${memory.parameter("a")},
    ${memory.parameter("b", "" if is_det else "const")}, ${memory.parameter("status", "")},
    ${loops.parameters("batch", batch_rank, operands)}
    ${" ".join(f"index_t {x}_row_stride, index_t {x}_column_stride," for x in operands[:3])}
    index_t items, index_t columns, index_t order)
{
    ${memory.pointers(out=t, a=t, b=t.real if is_det else t, status="int")}
    const int item = get_local_id(0), exists = get_global_id(0) < items;
    if (items == 0 && item == 0) *status = INT_MAX;
    if (${"items == 0" if is_staged else "!exists"}) return;
    ${loops.locate("batch", batch_rank, operands, "exists ? get_global_id(0) : 0")}
    const index_t matrix = matrix_batch, last = min(columns - first_batch, (index_t)${n}) - 1;
% if is_staged:
    local ${t.stored} tile[${group_size}][${n * n + 1 - n % 2}];
    local index_t starts[${group_size}];
    local int lasts[${group_size}];
    ${move("a", n - 1)}
% endif
    ${t} m[${n}][${n}], x[${n}], product = ${from_real(t, "1")};
    int origin[] = {${str(list(range(n)))[1:-1]}}, failure = ${n}, exponent = 0;
    ${each(n, "i", "j")} m[i][j] = ${load}(${at("a", "i", "j")}, 1, 1);

    ${each(n, "k")} {
% if is_lu:
        int chosen = k;
        ${t.real} best = -1;
        ${each(n, "i")} if (i >= k) {
            const ${t.real} rank = ${common.pivot_rank(t, "m[i][k]")};
            if (rank > best) best = rank, chosen = i;
        }
        ${each(n, "i")} if (i > k) ${swap.format("int", "origin[k]", "origin[i]")}
        ${each(n, "i", "j")} if (i > k) ${swap.format(t, "m[k][j]", "m[i][j]")}
        const ${t} divisor = best == 0 ? ${from_real(t, "1")} : m[k][k];
        ${each(n, "i")} if (i > k) m[i][k] = ${divide}(m[i][k], divisor);
        ${each(n, "i", "j")} if (i > k && j > k)
            m[i][j] = ${less_product(t, "m[i][j]", "m[i][k]", "m[k][j]")};
% endif
% if is_det:
        ${determinant.take_pivot(t, "m[k][k]", "chosen != k")}
% elif method in ("cholesky", "inv_spd"):
        const ${t.real} pivot = ${common.real_part(t, "m[k][k]")}, root = sqrt(pivot);
        if (!(pivot > 0 && pivot < INFINITY)) failure = min(failure, k);
        ${each(n, "i")} m[i][k] = i <= k ? ${from_real(t, "(i == k ? root : 0)")}
            : ${lib.op("divide_by_real", t, t.real, result=t)}(m[i][k], root);
        ${each(n, "i", "j")} if (i >= j && j > k)
            m[i][j] = ${less_product(t, "m[i][j]", "m[i][k]", f"{conj}(m[j][k])")};
% elif not is_unit:
        if (${common.is_zero(t, "m[k][k]")}) failure = min(failure, k);
% endif
    }
    if (exists && failure < ${n}) ${common.fail("failure")}

% if is_det:
    if (exists) { ${determinant.deliver(t, int(method == "slogdet"), "out", "b")} }
% elif method == "cholesky":
    ${each(n, "i", "j")} ${store}(${at("out", "i", "j")}, 1, 1, m[i][j]);
% else:
    ${move("b", "last") if is_staged and "inv" not in method else ""}
    #pragma unroll 1
    for (int c = 0; c < ${f"min(columns, (index_t){n})" if is_staged else "last + 1"}; c++) {
        <% given = f"{load}({at('b', 'origin[i]', 'c')}, 1, 1)" %>
        ${each(n, "i")} x[i] = ${from_real(t, "origin[i] == c") if "inv" in method else given};
    % for indices, factor, divides in passes:
        ${each(n, "p", "q")} {
            const int ${indices};
            if (q < p) x[i] = ${less_product(t, "x[i]", "x[k]", factor)};
            if (q == p && ${int(divides)}) x[i] = ${divide}(x[i], ${factor});
        }
    % endfor
    % if method == "inv_spd":
        ## The result is exactly Hermitian.
        ${each(n, "i")} if (i >= c) {
            if (i == c) x[i] = ${from_real(t, capture(common.real_part, t, "x[i]"))};
            ${store}(${at("out", "c", "i")}, 1, 1, ${conj}(x[i]));
            ${store}(${at("out", "i", "c")}, 1, 1, x[i]);
        }
    % else:
        ${each(n, "i")} ${store}(${at("out", "i", "c")}, 1, 1, x[i]);
    % endif
    }
% endif
    ${move("out", "exists ? last : -1") if is_staged and not is_det else ""}
}
