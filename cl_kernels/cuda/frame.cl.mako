## The kernel around `x`, the translation of the CUDA C++ in `source`.
##
##   block, group_size: a block's three extents. It runs as one group, or as several whole ones.
##   is_flat:           whether the grid has only an x axis
##   is_ptx:            whether NVIDIA's compiler builds it, which takes PTX and hints to unroll
##   dynamic:           the bytes of `extern __shared__` memory
##   nulls:             the numbers of the parameters that are null pointers
<%
    import re
    parts, types = math.prod(block) // group_size, [t for _, t, _ in x.parameters]
    pointers = {f"a{n}": t for n, t in enumerate(types) if t.endswith("*") and n not in nulls}
    code = x.code if is_ptx else re.sub("#pragma unroll.*", "", x.code)
    shared = [*x.shared, *[("dynamic", dynamic)] * ("->dynamic" in x.code)]
    shared += [("vote", 4)] * ("any_thread" in x.code)
    def operation(found):  # The headers name one of lib/ as OPERATION(name, codes of dtypes).
        own = found[1], *(lib.type(numpy.dtype(code)) for code in found[2])
        return lib.helper("memory", *own) if found[1].startswith("half_") else lib.op(*own)
%>
#pragma OPENCL FP_CONTRACT ${"OFF" if "fmad=false" in str(source.options) else "ON"}
${"#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable" * ("atom_" in x.code)}
#define THREAD ((uint)get_group_id(0) % ${parts} * ${group_size} + (uint)get_local_id(0))
#define BLOCK ((uint)get_group_id(0) / ${parts})
% for k, axis in enumerate("xyz"):
<% wrap = f" % {block[k]}" * (math.prod(block[k + 1 :]) > 1 or block[k] == 1) %>
#define THREAD_${axis} (THREAD / ${math.prod(block[:k])}${wrap})
#define EXTENT_${axis} ${block[k]}
% endfor
#define BLOCK_x (${"BLOCK" if is_flat else "BLOCK % context->grid_x"})
#define BLOCK_y (${"0" if is_flat else "BLOCK / context->grid_x % context->grid_y"})
#define BLOCK_z (${"0" if is_flat else "BLOCK / context->grid_x / context->grid_y"})
struct context {
    uint grid_x, grid_y, grid_z;
    ${"".join(f"global uchar *{name}; " for name, _, _ in x.variables)}
    ${"".join(f"local uchar *{name}; " for name, _ in shared)}
};
% if "any_thread" in x.code:
INLINE int any_thread(struct context *context, int is_true)
{
    local int *vote = (local int *)context->vote;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (get_local_id(0) == 0) *vote = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (is_true) atomic_or(vote, 1);
    barrier(CLK_LOCAL_MEM_FENCE);
    return *vote;
}
% endif
enum { HAS_PTX_local = 0, HAS_PTX_global = ${int(is_ptx)} };
% for t, bits in (y for y in (("float", 32), ("double", 64)) if f"ptx_add_{y[0]}" in x.code):
INLINE ${t} atomic_ptx_add_${t}(ulong address, ${t} x)
{
    % if is_ptx:
    __asm__ volatile("atom.global.add.f${bits} %0, [%1], %2;"
                     : "=${t[0]}"(x) : "l"(address), "${t[0]}"(x) : "memory");
    % endif
    return x;
}
% endfor
${re.sub(r"OPERATION\((\w+), (\w+)\)", operation, code)}
KERNEL(${group_size}) user_${source.name}(
% for name, t in [*pointers.items(), *((name, "") for name, _, _ in x.variables)]:
    ${memory.parameter(name, "const" * t.startswith("const"))},
% endfor
    ${"".join(f"{t} a{n}, " for n, t in enumerate(types) if not t.endswith("*"))}
    uint grid_x, uint grid_y, uint grid_z)
{
    struct context context = {grid_x, grid_y, grid_z};
    ${"".join(f"context.{name} = {name}_buffer + {name}_offset; " for name, _, _ in x.variables)}
% for name, size in shared:
    local uchar ${name}[${max(size, 1)}] __attribute__((aligned(16)));
    context.${name} = ${name};
% endfor
% for n, t in enumerate(t.removeprefix("const ") for t in types):
    % if t.endswith("*"):
    ${t} a${n} = (${t})${"0" if n in nulls else f"(a{n}_buffer + a{n}_offset)"};
    % endif
% endfor
    ${x.entry}(&context${"".join(f", a{n}" for n in range(len(types)))});
}
