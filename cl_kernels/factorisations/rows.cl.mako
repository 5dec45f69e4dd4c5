## Forward substitution, x = inverse(triangle) @ x, with a tall triangle and few columns. GPU form.
##
## A group takes `width` columns of x, and a work item holds one row of them. Each step finishes a
## band of `width` rows: an item for each column solves with the diagonal block, and the rows below
## subtract the band. The triangle's next columns are read meanwhile, along its shorter stride.
##
##   dtype, width
##   group_size: the most rows. A little over group_size * width elements must fit local memory
##
## Launch a group for each `width` columns of each matrix. Row k is position
## first_position + k * direction of a matrix of size `order`.
<%namespace name="common" file="common.cl.mako" import="each, less_product, read, write"/>
<% t = lib.type(dtype) %>
<%def name="fetch(start)">
    ${each(width, "n")} {
        const int row = min(max(own_row + n * row_step, ${start}), rows - 1);
        const int k = min(${start} + own_k + n * !row_step, row);
        next[n] = ${read(t, "triangle + row * triangle_row_stride + k * triangle_column_stride")};
    }
</%def>
KERNEL(${group_size}) factor_rows(${common.substitution_parameters()}, int groups_across)
{
    const index_t matrix = get_group_id(0) / groups_across;
    const index_t first = (index_t)(get_group_id(0) % groups_across) * ${width};
    const int item = get_local_id(0), live = min(columns - first, (index_t)${width});
    ${common.matrix("x", t)}
    ${common.matrix("triangle", t)}
    local ${t} panel[${width}][${group_size + 16 // dtype.itemsize}], known[${width}][${width}];
    const bool is_by_rows = abs(triangle_column_stride) < abs(triangle_row_stride);
    const int own_row = is_by_rows ? item / ${width} : item, own_k = is_by_rows * item % ${width};
    const int row_step = is_by_rows * ${group_size // width};
    x += min(item, rows - 1) * x_row_stride + first * x_column_stride;
    ${t} next[${width}], sums[${width}], y[${width}], line[${width}];
    <% zero, own = capture(common.from_real, t, "0"), "x + c * x_column_stride" %>
    ${each(width, "c")} sums[c] = item < rows && c < live ? ${read(t, own)} : ${zero};
    ${fetch("0")}
    for (int start = 0; start < rows; start += ${width}) {
        const int place = item - start;
        ${each(width, "n")} panel[own_k + n * !row_step][own_row + n * row_step] =
            ${common.conjugate_if(t, "is_conjugated", "next[n]")};
        if (place >= 0 && place < ${width}) ${each(width, "c")} known[c][place] = sums[c];
        barrier(CLK_LOCAL_MEM_FENCE);
        ${fetch(f"start + {width}")}
        if (item < live) {
            ${each(width, "k")} y[k] = known[item][k];
            ${each(width, "k")} {
                ${each(width, "i")} line[i] = panel[k][start + i];
                if (!has_unit_diagonal) y[k] = ${lib.op("divide", t, t)}(y[k], line[k]);
                known[item][k] = y[k];
                ${each(width, "i")} if (i > k) y[i] = ${less_product(t, "y[i]", "y[k]", "line[i]")};
            }
        }
        barrier(CLK_LOCAL_MEM_FENCE);
        if (item < rows && place >= ${width}) {
            ${each(width, "k")} line[k] = panel[k][item];
            ${each(width, "c")} if (c < live) ${each(width, "k")}
                sums[c] = ${less_product(t, "sums[c]", "known[c][k]", "line[k]")};
        } else if (item < rows && place >= 0) {
            if (!has_unit_diagonal && ${common.is_zero(t, "panel[place][item]")})
                ${common.fail("first_position + item * direction")}
            ${each(width, "c")} if (c < live) ${write(t, own, "known[c][place]")}
        }
        barrier(CLK_LOCAL_MEM_FENCE);
    }
}
