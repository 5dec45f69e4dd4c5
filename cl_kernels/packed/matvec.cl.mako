## A packed matrix times a vector, straight from the packed data.
##
## Output i has a lower part, along stored row i, and an upper part, down stored column i. A group
## of side x side items takes side * per_item outputs. In both parts, neighbouring items read
## neighbouring elements, and so they swap roles between the two.
##
##   data_dtype, vector_dtype, sum_dtype, out_dtype
##   finish: an expression from the sum to the output
##   side, per_item: 16 and 1 on GPUs; 1 and more on CPUs
##
## `has_lower` and `has_upper` say which parts lie off the diagonal. Launch a group for each
## side * per_item outputs.
<%
    t, out_t = lib.type(sum_dtype), lib.type(out_dtype)
    zero, multiply_add = lib.helper("values", "zero", t), lib.op("multiply_add", t, t, t)

    def read(dtype, address):
        own = lib.type(dtype)
        return f"{lib.cast(own, t)}({lib.helper('memory', 'load', own)}({address}, 0, 1))"

    def element(row, column):
        return read(data_dtype, f"data + ({row} * ({row} + 1) / 2 + {column}) * data_stride")

    factor = read(vector_dtype, "vector + j * vector_stride")
%>
KERNEL(${side * side}) packed_matvec(
    ${memory.parameter("out", "")}, ${memory.parameter("data")}, ${memory.parameter("vector")},
    index_t data_stride, index_t vector_stride, index_t n, int has_lower, int has_upper)
{
    ${memory.pointers(out=out_t, data=data_dtype, vector=vector_dtype)}
    local ${t} parts[${side * per_item}][${2 * side}];
    const int fast = get_local_id(0) % ${side}, slow = get_local_id(0) / ${side};
    const index_t first = get_group_id(0) * ${side * per_item};

    for (int own = slow * ${per_item}; own < (slow + 1) * ${per_item}; own++) {
        const index_t i = first + own;
        ${t} sum = ${zero}();
        for (index_t j = (has_lower ? 0 : i) + fast; j <= i && i < n; j += ${side})
            sum = ${multiply_add}(${element("i", "j")}, ${factor}, sum);
        parts[own][fast] = sum;
    }

    ${t} sums[${per_item}];
    for (int own = 0; own < ${per_item}; own++) sums[own] = ${zero}();
    for (index_t j = first + 1 + slow; has_upper && j < n; j += ${side})
        for (int own = 0; own < ${per_item}; own++) {
            const index_t i = first + fast * ${per_item} + own;
            if (i < j) sums[own] = ${multiply_add}(${element("j", "i")}, ${factor}, sums[own]);
        }
    for (int own = 0; own < ${per_item}; own++)
        parts[fast * ${per_item} + own][${side} + slow] = sums[own];
    barrier(CLK_LOCAL_MEM_FENCE);

    for (int own = get_local_id(0); own < ${side * per_item} && first + own < n;
         own += ${side * side}) {
        ${t} sum = parts[own][0];
        for (int part = 1; part < ${2 * side}; part++)
            sum = ${lib.op("add", t, t)}(sum, parts[own][part]);
        ${out_t} result;
        ${lib.evaluate(finish, 1, ["sum"], ["result"])}
        ${lib.helper("memory", "store", out_t)}(out + first + own, 0, 1, result);
    }
}
