## For each row a of `first` and each column b of `second`, folds a term over their `depth`
## features. Terms come from the differences themselves, so points far from the origin lose nothing.
## `first` is (rows, depth), `second` is (depth, columns), and all operands are contiguous.
##
##   dtype:        float32 or float64
##   term:         a key of TERMS. "quadratic" has a term for each pair of features.
##   is_weighted:  whether each term is multiplied by its element of `weights`
##   has_root:     whether the result is the square root of the sum
##   is_condensed: whether `out` has only the pairs above the diagonal, row by row
##   tile_rows, lanes: the block of results that a work item keeps in registers
##   group_size
##
## A group takes `tile_rows` rows and `turns` * `group_size` * `lanes` columns. Launch `across`
## groups for each block of rows.
<%!
    TERMS = {
        "square": "(a - b) * (a - b)",
        "gap": "fabs(a - b)",
        "largest": "fabs(a - b)",
        "power": "pow(fabs(a - b), exponent)",
        "sum": "fabs(a + b)",
        "product": "a * b",
        "unequal": "a != b ? one : zero",
        "canberra": "a == b && isfinite(a) ? zero : fabs(a - b) / (fabs(a) + fabs(b))",
        "entropy": "{rel_entr}(a, 0.5f * (a + b)) + {rel_entr}(b, 0.5f * (a + b))",
        "quadratic": "(a - b) * (other_a - other_b)",
    }
%>
<%
    t, run = lib.type(dtype), lib.type(dtype, lanes)
    load, store = (lib.helper("memory", each, run) for each in ("load", "store"))
    formula = TERMS[term].format(rel_entr=term == "entropy" and lib.op("rel_entr", run, run))
    is_quadratic = term == "quadratic"
%>
KERNEL(${group_size}) pairs(
    ${memory.parameter("out", "", "restrict")}, ${memory.parameter("first")},
    ${memory.parameter("second")}, ${memory.parameter("weights")}, ${t} power,
    index_t rows, index_t columns, index_t depth, index_t across, int turns)
{
    ${memory.pointers(out=t, first=t, second=t, weights=t)}
    const ${run} zero = (${run})(0), one = (${run})(1), exponent = (${run})(power);
    const index_t top = (index_t)get_group_id(0) / across * ${tile_rows};
    const index_t block = (index_t)get_group_id(0) % across;
% for r in range(tile_rows):
    global const ${t} *row${r} = first + min(top + ${r}, rows - 1) * depth;
% endfor
    for (int turn = 0; turn < turns; turn++) {
        const index_t left = ((block * turns + turn) * ${group_size} + get_local_id(0)) * ${lanes};
        if (left >= columns) break;
        const int valid = min(columns - left, (index_t)${lanes});
% if is_condensed:
        if (left + valid <= top + 1) continue;
% endif
        ${run} ${", ".join(f"total{r} = zero" for r in range(tile_rows))};
% if is_quadratic:
        for (index_t j = 0; j < depth; j++)
% endif
        for (index_t k = 0; k < depth; k++) {
            const ${run} b = ${load}(second + k * columns + left, 1, valid);
% if is_quadratic:
            const ${run} other_b = ${load}(second + j * columns + left, 1, valid);
% endif
% if is_weighted:
            const ${t} weight = weights[${"j * depth + k" if is_quadratic else "k"}];
% endif
% for r in range(tile_rows):
            {
                const ${run} a = (${run})(row${r}[k]);
    % if is_quadratic:
                const ${run} other_a = (${run})(row${r}[j]);
    % endif
                const ${run} value = ${formula};
    % if term == "largest":
                ${"if (weight > 0)" * is_weighted}
                total${r} = value > total${r} ? value : total${r};
    % else:
                total${r} += ${"weight * " * is_weighted}value;
    % endif
            }
% endfor
        }
% for r in range(tile_rows):
        if (top + ${r} < rows) {
            const ${run} result = ${f"sqrt(total{r})" if has_root else f"total{r}"};
            const index_t i = top + ${r};
    % if is_condensed:
            const index_t start = i * columns - i * (i + 1) / 2 - i - 1 + left;
            const int skipped = clamp(i + 1 - left, (index_t)0, (index_t)${lanes});
        % if lanes == 1:
            if (!skipped) out[start] = result;
        % else:
            <% store_from = lib.helper("memory", "store", run, "unaligned", "global", True) %>
            ${store_from}(out + start, 1, valid, result, skipped);
        % endif
    % else:
            ${store}(out + i * columns + left, 1, valid, result);
    % endif
        }
% endfor
    }
}
