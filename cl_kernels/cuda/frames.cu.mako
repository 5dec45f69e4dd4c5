## The CUDA C++ around the texts of `kernel`, an ElementwiseKernel or a ReductionKernel. Those texts
## may use the names that CuPy's frames have, such as `i`, `_ind`, `_raw_x` and `_J`.
##
##   signature:       each argument's layout, or its dtype if it is a scalar
##   words:           the name of each dtype in CUDA C++
##   views, indexers: the layout of each array and indexer, and the indexer of each that is not raw
##   is_narrow:       whether all counts and offsets fit 32 bits
##   block, lanes:    the threads of a block, and the elements of the outputs that they find
<%
    own = {p: words[getattr(x, "dtype", x)] for p, x in zip(kernel.params, signature)}
    types = {p.name: "const " * (not p.is_output) + t for p, t in own.items()}
    index, narrow = "int" if is_narrow else "long long", int(is_narrow)
    shapes = {x: [f"_{x}_shape{k}" for k in range(len(views[x].shape))] for x in views}
    strides = {x: [f"_{x}_stride{k}" for k in range(len(views[x].strides))] for x in views}
    listed = [f"{t} {'*_data_' * (x in views)}{x}" for x, t in types.items()]
    listed += [f"{index} {number}" for x in views for number in shapes[x] + strides[x]]
    listed += [] if "_ind" in views else ["char *_partials", "int _shares"]
%>
<%def name="elements(indexer, number)">
${indexer}.set(${number});
% for x in (x for x in views if indexers.get(x) == indexer):
${types[x]} &${x} = _raw_${x}[${number if views[x].is_contiguous() else f"{indexer}.get()"}];
% endfor
</%def>
<%def name="join(other)">{
    _type_reduce a = _s, b = ${other};
    _s = (
#include "reduce_expr"
    );
}</%def>
#include <cupy/carray.cuh>
#include <cupy/complex.cuh>
${"".join(f"typedef {t} {p.type}; " for p, t in own.items() if len(p.type) == 1)}
#include "preamble"
__global__ void _kernel(${", ".join(listed)}) {
% for x, view in views.items():
<% t, rank = types.get(x, "").removeprefix("const "), len(view.shape) %>
    % if t:
    ${types[x].removesuffix(t)} CArray<${t}, ${rank}, ${int(view.is_contiguous())}, ${narrow}>
    ${"_raw_" * (x in indexers)}${x} =
        {(${t} *)_data_${x}, {${", ".join(shapes[x])}}, {${", ".join(strides[x])}}};
    % else:
    CIndexer<${rank}, ${narrow}> ${x} = {{${", ".join(shapes[x])}}};
    % endif
% endfor
    const ptrdiff_t _i = (${index})blockIdx.x * ${lanes} + (int)(threadIdx.x % ${lanes});
% if "_ind" in views:
#include "loop_prep"
    ;
    if (_i < _ind.size()) do {
        ptrdiff_t i = _i;
        ${elements("_ind", "i")}
#include "operation"
        ;
    } while (false);
#include "after_loop"
    ;
% else:
    typedef ${index} IndexT;
    typedef ${"" if kernel.reduce_type else own[kernel.params[kernel.nin]]}
#include "reduce_type"
    _type_reduce;
    __shared__ _type_reduce _totals[${block}];
    _type_reduce _s = _type_reduce(
#include "identity"
    );
## Each row of a grid reduces a share into `_partials`, and a second launch joins those `_shares`.
    IndexT _J = blockIdx.y * ${block // lanes} + threadIdx.x / ${lanes};
    const IndexT _step = gridDim.y * ${block // lanes};
    if (_i < _out_ind.size() && _shares) for (int _k = _J; _k < _shares; _k += _step)
        ${join("((_type_reduce *)_partials)[_k * _out_ind.size() + _i]")}
    else if (_i < _out_ind.size()) for (ptrdiff_t _j = _J * _out_ind.size() + _i;
         _j < _in_ind.size(); _j += _step * _out_ind.size(), _J += _step) {
        ${elements("_in_ind", "_j")}
        _type_reduce _mapped = static_cast<_type_reduce>(
#include "map_expr"
        );
        ${join("_mapped")}
    }
    for (unsigned _half = ${block // 2}; _half >= ${lanes}; _half /= 2) {
        if (threadIdx.x >= _half && threadIdx.x < 2 * _half) _totals[threadIdx.x] = _s;
        __syncthreads();
        if (threadIdx.x < _half) ${join("_totals[threadIdx.x + _half]")}
    }
    if (threadIdx.x >= ${lanes} || _i >= _out_ind.size()) return;
    if (gridDim.y > 1) ((_type_reduce *)_partials)[blockIdx.y * _out_ind.size() + _i] = _s;
    else {
        ${elements("_out_ind", "_i")}
        _type_reduce &a = _s;
#include "post_map_expr"
        ;
    }
% endif
}
auto _entry = &_kernel;
