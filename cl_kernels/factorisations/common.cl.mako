## What the kernels of the factorisations share.

## Declares `name`: a pointer to the first element of matrix number `matrix` of a batch.
<%def name="matrix(name, t)" filter="trim">
${memory.pointer(name, t)}
    ${name} += matrix * ${name}_batch_stride;
</%def>

<%def name="substitution_parameters()" filter="trim">
    ${memory.parameter("x", "")}, ${memory.parameter("triangle")},
    ${memory.parameter("status", "")},
    index_t x_batch_stride, index_t x_row_stride, index_t x_column_stride,
    index_t triangle_batch_stride, index_t triangle_row_stride, index_t triangle_column_stride,
    int rows, index_t columns, int is_conjugated, int has_unit_diagonal,
    index_t order, index_t first_position, int direction
</%def>

<%def name="panel_parameters(row_count)" filter="trim">
    ${memory.parameter("panel", "")}, ${memory.parameter("pivots", "")},
    ${memory.parameter("status", "")},
    index_t panel_batch_stride, index_t pitch, ${row_count} rows, int columns,
    index_t order, index_t first_position
</%def>

## Declares the pointers to this group's panel, and to its pivots.
<%def name="own_panel(t)" filter="trim">
    const index_t matrix = get_group_id(0);
    ${matrix("panel", t)}
    global int *pivots = (global int *)(pivots_buffer + pivots_offset)
        + matrix * order + first_position;
</%def>

## Records a failure at `position` of this matrix. The status keeps the batch's earliest one.
<%def name="fail(position)" filter="trim">
atomic_min((volatile global int *)(status_buffer + status_offset),
    (int)(matrix * order + ${position}));
</%def>

<%def name="read(t, address)" filter="trim">
${lib.helper("memory", "load", t)}(${address}, 1, 1)
</%def>

<%def name="write(t, address, value)" filter="trim">
${lib.helper("memory", "store", t)}(${address}, 1, 1, ${value});
</%def>

<%def name="real_part(t, value)" filter="trim">
${value}${".re" * (t.kind == "c")}
</%def>

<%def name="from_real(t, value)" filter="trim">
${f"make_{t}({value}, 0)" if t.kind == "c" else value}
</%def>

<%def name="is_zero(t, value)" filter="trim">
${f"{value}.re == 0 && {value}.im == 0" if t.kind == "c" else f"{value} == 0"}
</%def>

<%def name="conjugate_if(t, condition, value)" filter="trim">
${f"(({condition}) ? {lib.op('conj', t)}({value}) : {value})" if t.kind == "c" else value}
</%def>

## c - a * b
<%def name="less_product(t, c, a, b)" filter="trim">
${lib.op("multiply_add", t, t, t)}(${lib.op("negative", t)}(${a}), ${b}, ${c})
</%def>

## What pivots are chosen by. NaN outranks every finite value, so that it reaches the result.
<%def name="pivot_rank(t, value)" filter="trim">
<% size = f"fabs({value}.re) + fabs({value}.im)" if t.kind == "c" else f"fabs({value})" %>
fmin(${size}, (${t.real})INFINITY)
</%def>

## Opens nested loops over `count` values. They are unrolled, so that arrays stay in registers.
<%def name="each(count, *names)">
${"\n".join(f"#pragma unroll\nfor (int {x} = 0; {x} < {count}; {x}++)" for x in names)}
</%def>
