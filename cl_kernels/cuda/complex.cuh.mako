## Thrust's complex, as CuPy offers it, and the C interface of cuComplex.h on the same type.
<%
    names = "exp log sqrt sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh".split()
    product = "{a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}"
    # Each has its value for two complex operands, for a real `b`, and for a real `a`.
    binary = {
        "operator+": ("{a.x + b.x, a.y + b.y}", "{a.x + b, a.y}", "b + a"),
        "operator-": ("{a.x - b.x, a.y - b.y}", "{a.x - b, a.y}", "{a - b.x, -b.y}"),
        "operator*": (product, "{a.x * b, a.y * b}", "b * a"),
        "operator/": ("__divide(a, b)", "{a.x / b, a.y / b}", "Z(a) / b"),
        "pow": ("__pow(a, b)", "pow(a, Z(b))", "pow(Z(a), b)"),
        "operator==": ("a.x == b.x && a.y == b.y", "a == Z(b)", "b == a"),
        "operator!=": ("!(a == b)",) * 3,
    }
    unary = {"operator+": "a", "operator-": "Z(-a.x, -a.y)", "conj": "Z(a.x, -a.y)", "real": "a.x"}
    unary |= {"imag": "a.y", "abs": "hypot(a.x, a.y)", "arg": "atan2(a.y, a.x)"}
    unary |= {"norm": "a.x * a.x + a.y * a.y", "isfinite": "::isfinite(a.x) && ::isfinite(a.y)"}
    unary |= {x: f"::{x}(a.x) || ::{x}(a.y)" for x in ("isnan", "isinf")}
    unary |= {x: f"__{x}(a)" for x in names}
%>
<%def name="define(result, name, parameters, value)" buffered="True">
template <class T>
${f"{result} {name}({parameters}) {{ return {value}; }}".replace("Z", "complex<T>")}
</%def>
#pragma once
namespace thrust {
template <class T> struct __align__(2 * sizeof(T)) complex {
    typedef T value_type;
    T x, y;
    complex(T re = 0, T im = 0) : x(re), y(im) {}
    template <class U> complex(const complex<U> &z) : x(z.x), y(z.y) {}
    T real() const { return x; }
    T imag() const { return y; }
    void real(T re) { x = re; }
    void imag(T im) { y = im; }
% for sign in "+-*/":
    complex &operator${sign}=(complex z) { return *this = *this ${sign} z; }
% endfor
};
## These are the operations of cl_kernels/lib/, which the printer calls once for each part.
% for t, code, tag in (("float", "F", "c64"), ("double", "D", "c128")):
    % for name, own in [(x, "a") for x in names] + [("divide", "ab"), ("pow", "ab")]:
<%
    listed = ", ".join(f"make_{tag}({{{2 * k}}}, {{{2 * k + 1}}})" for k in range(len(own)))
    call, parts = f"OPERATION({name}, {code * len(own)})({listed})", [t] * 2 * len(own)
    given = ", ".join(f"{z}.x, {z}.y" for z in own)
%>
${t} ${", ".join(f'__{name}_{x}({", ".join(parts)}) OPENCL("{call}.{x}")' for x in ("re", "im"))};
complex<${t}> __${name}(${", ".join(f"complex<{t}> {z}" for z in own)}) {
    return {__${name}_re(${given}), __${name}_im(${given})};
}
    % endfor
% endfor
${"".join(define("auto", name, "Z a", value) for name, value in unary.items())}
% for name, values in binary.items():
    % for pair, value in zip(("Z a, Z b", "Z a, R b", "R a, Z b"), values):
${define("bool" if "=" in name else "Z", name, pair.replace("R", "typename Z::value_type"), value)}
    % endfor
% endfor
${define("Z", "polar", "T r, T angle = 0", "{r * ::cos(angle), r * ::sin(angle)}")}
}
using thrust::complex;
typedef complex<float> cuFloatComplex, cuComplex;
typedef complex<double> cuDoubleComplex;
cuDoubleComplex cuComplexFloatToDouble(cuComplex a) { return a; }
cuComplex cuComplexDoubleToFloat(cuDoubleComplex a) { return a; }
% for t, f, z in (("float", "f", "cuFloatComplex"), ("double", "", "cuDoubleComplex")):
${z} cuCfma${f}(${z} a, ${z} b, ${z} c) { return a * b + c; }
${z} make_${z}(${t} re, ${t} im) { return {re, im}; }
    % for name, sign in dict(add="+", sub="-", mul="*", div="/").items():
${z} cuC${name}${f}(${z} a, ${z} b) { return a ${sign} b; }
    % endfor
    % for name, own in dict(Creal="real", Cimag="imag", Cabs="abs", Conj="conj").items():
auto cu${name}${f}(${z} a) { return ${own}(a); }
    % endfor
% endfor
#define make_cuComplex make_cuFloatComplex
