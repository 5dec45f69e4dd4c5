## The kernel around a translation of CUDA C++: see portable_tensor/cupy/_cuda_c/launching.py.
##
##   name, translation
##   block, group_size: a block's three extents. It runs as one group, or as several whole ones.
##   is_flat:           whether the grid has only an x axis
##   dynamic_bytes:     the size of `extern __shared__` memory
##   nulls:             the numbers of the parameters that are null pointers
##   contracts:         whether a product and a sum may be fused, as CUDA does by default
<%!
    import re
    from portable_tensor._core.cl_types import ClType
%>
<%
    parts = block[0] * block[1] * block[2] // group_size
    listed = list(enumerate(translation.parameters))
    has_dynamic, counts = (x in translation.functions for x in ("->dynamic", "count_threads"))
    shared = [x[:2] for x in translation.shared] + [("dynamic", "bytes")] * has_dynamic
    shared += [("count", "int")] * counts
    # The headers name our own scalar operations as OPERATION(name, codes of the dtypes).
    functions = re.sub(
        r"OPERATION\((\w+), (\w+)\)",
        lambda found: lib.op(found[1], *(ClType(numpy.dtype(code)) for code in found[2])),
        translation.functions,
    )
%>
#pragma OPENCL FP_CONTRACT ${"ON" if contracts else "OFF"}
% if "atom_" in functions:
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
% endif
#define THREAD ((uint)get_group_id(0) % ${parts} * ${group_size} + (uint)get_local_id(0))
#define BLOCK ((uint)get_group_id(0) / ${parts})
#define THREAD_x (THREAD${f" % {block[0]}" if block[1:] != (1, 1) else ""})
#define THREAD_y (THREAD / ${block[0]} % ${block[1]})
#define THREAD_z (THREAD / ${block[0] * block[1]} % ${block[2]})
#define BLOCK_x (${"BLOCK" if is_flat else "BLOCK % context->grid_x"})
#define BLOCK_y (${"0" if is_flat else "BLOCK / context->grid_x % context->grid_y"})
#define BLOCK_z (${"0" if is_flat else "BLOCK / context->grid_x / context->grid_y"})
% for axis, extent in zip("xyz", block):
#define EXTENT_${axis} ${extent}
% endfor
typedef uchar bytes[${max(dynamic_bytes, 1)}];
${translation.types}
struct context {
    uint grid_x, grid_y, grid_z;
% for x in translation.variables:
    global uchar *${x.name};
% endfor
% for x, _ in shared:
    local uchar *${x};
% endfor
};
% if counts:
INLINE int count_threads(struct context *context, int is_counted)
{
    local int *count = (local int *)context->count;
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    if (get_local_id(0) == 0) *count = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (is_counted) atomic_inc(count);
    barrier(CLK_LOCAL_MEM_FENCE);
    return *count;
}
% endif
${functions}
KERNEL(${group_size}) user_${name}(
% for n, x in listed:
    % if x.is_pointer and n not in nulls:
    global ${"const" * x.is_const} uchar *a${n}_buffer, long a${n}_offset,
    % endif
% endfor
% for x in translation.variables:
    global ${"const" * x.is_const} uchar *${x.name}_buffer, long ${x.name}_offset,
% endfor
% for n, x in listed:
    % if not x.is_pointer:
    ${x.spelling} a${n},
    % endif
% endfor
    uint grid_x, uint grid_y, uint grid_z)
{
    struct context context = {grid_x, grid_y, grid_z};
% for x in translation.variables:
    context.${x.name} = (global uchar *)${x.name}_buffer + ${x.name}_offset;
% endfor
% for x, spelling in shared:
    local ${spelling} ${x} __attribute__((aligned(16)));
    context.${x} = (local uchar *)&${x};
% endfor
    ${translation.entry}(&context
% for n, x in listed:
    % if x.is_pointer:
        , (${x.spelling})${"0" if n in nulls else f"(a{n}_buffer + a{n}_offset)"}
    % else:
        , a${n}
    % endif
% endfor
    );
}
