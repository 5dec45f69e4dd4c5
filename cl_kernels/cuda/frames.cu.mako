## The CUDA C++ around the texts of an ElementwiseKernel or a ReductionKernel, which it includes.
## Those texts may use the names that CuPy's frames have, such as `i`, `_ind`, `_raw_x` and `_J`.
##
##   params, typedefs: the parameters, and the type of each placeholder
##   ranks:            that of each indexer and each raw array
##   is_contiguous:    whether each array is, in its indexer's order
##   constants:        the names of the extents, and of the strides in bytes
##   is_narrow:        whether all counts and offsets fit 32 bits
##   lanes:            how many outputs a block of a reduction finds; 0 for an element-wise kernel
##   block, inputs:    a reduction's threads in a block, and the inputs that it indexes
<%
    walked = [p for p in params if p.name in is_contiguous and not p.raw]
    def indexer(p):
        return p.name if p.raw else "_ind" if not lanes else "_in_ind" if p.name in inputs else "_out_ind"
    def listed(name, part, rank):
        return "{" + ", ".join(f"_{name}_{part}{k}" for k in range(rank)) + "}"
%>
<%def name="elements(name, number)">
${name}.set(${number});
% for p in walked:
    % if indexer(p) == name:
${"const" * p.is_const} ${p.ctype} &${p.name} = _raw_${p.name}[${number if is_contiguous[p.name] else f"{name}.get()"}];
    % endif
% endfor
</%def>
<%def name="join(other)">
{
    _type_reduce a = _s, b = ${other};
    _s = (
#include "reduce_expr"
    );
}
</%def>
#include <cupy/carray.cuh>
#include <cupy/complex.cuh>
% for placeholder, spelling in typedefs.items():
typedef ${spelling} ${placeholder};
% endfor
#include "preamble"
__global__ void _kernel(${", ".join(
    [f"{'const' * p.is_const} {p.ctype} {'*_data_' * (p.name in is_contiguous)}{p.name}" for p in params]
    + [f"{'int' if is_narrow else 'long'} {name}" for name in constants])})
{
% for name, rank in ranks.items():
    % if name not in is_contiguous:
    CIndexer<${rank}, ${int(is_narrow)}> ${name} = {${listed(name, "shape", rank)}};
    % endif
% endfor
% for p in params:
    % if p.name in is_contiguous:
<% rank = ranks[indexer(p)] %>
    ${"const" * p.is_const} CArray<${p.ctype}, ${rank}, ${int(is_contiguous[p.name])}, ${int(is_narrow)}> ${"" if p.raw else "_raw_"}${p.name} = {
        (${p.ctype} *)_data_${p.name}, ${listed(indexer(p), "shape", rank)}, ${listed(p.name, "stride", rank)}};
    % endif
% endfor
% if not lanes:
#include "loop_prep"
    ;
    ptrdiff_t i = (${"int" if is_narrow else "long"})blockIdx.x * (int)blockDim.x + (int)threadIdx.x;
    if (i < _ind.size()) do {
        ${elements("_ind", "i")}
#include "operation"
        ;
    } while (false);
#include "after_loop"
    ;
% else:
    typedef ${"int" if is_narrow else "long long"} IndexT;
    typedef
#include "reduce_type"
    _type_reduce;
    __shared__ _type_reduce _totals[${block}];
    const int _thread = threadIdx.x;
    const ptrdiff_t _i = (ptrdiff_t)blockIdx.x * ${lanes} + _thread % ${lanes};
    _type_reduce _s = _type_reduce(
#include "identity"
    );
    IndexT _J = _thread / ${lanes};
    for (ptrdiff_t _j = _J * _out_ind.size() + _i; _i < _out_ind.size() && _j < _in_ind.size();
         _j += ${block // lanes} * _out_ind.size(), _J += ${block // lanes}) {
        ${elements("_in_ind", "_j")}
        _type_reduce _mapped = static_cast<_type_reduce>(
#include "map_expr"
        );
        ${join("_mapped")}
    }
    % if lanes < block:
    for (int _half = ${block // 2}; _half >= ${lanes}; _half /= 2) {
        if (_thread >= _half && _thread < 2 * _half) _totals[_thread] = _s;
        __syncthreads();
        if (_thread < _half) ${join("_totals[_thread + _half]")}
    }
    % endif
    if (_thread < ${lanes} && _i < _out_ind.size()) {
        ${elements("_out_ind", "_i")}
        _type_reduce &a = _s;
#include "post_map_expr"
        ;
    }
% endif
}
