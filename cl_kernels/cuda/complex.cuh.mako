## Thrust's complex, as CuPy offers it, and the C interface of cuComplex.h on the same type.
<% names = "exp log log10 sqrt sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh".split() %>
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
<%def name="define(result, name, parameters, value)">
template <class T> ${result} ${name}(${parameters.replace("Z", "complex<T>")}) { return ${value}; }
</%def>
<%
    real = "typename complex<T>::value_type"
    operators = {
        "+": ("{a.x + b.x, a.y + b.y}", "{a.x + b, a.y}", "b + a"),
        "-": ("{a.x - b.x, a.y - b.y}", "{a.x - b, a.y}", "{a - b.x, -b.y}"),
        "*": ("{a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}", "{a.x * b, a.y * b}", "b * a"),
        "/": ("__divide(a, b)", "{a.x / b, a.y / b}", "complex<T>(a) / b"),
        "==": ("a.x == b.x && a.y == b.y", "a.x == b && a.y == 0", "b == a"),
        "!=": ("!(a == b)",) * 3,
    }
    for sign in ("<", ">", "<=", ">="):
        operators[sign] = (f"a.x == b.x ? a.y {sign} b.y : a.x {sign} b.x",)
%>
## These are the functions of NumPy's names in cl_kernels/lib/.
% for t, code, tag in (("float", "F", "c64"), ("double", "D", "c128")):
    % for name in [*names, "__divide", "pow"]:
<%
    n = 1 if name in names else 2
    operands = ", ".join([f"make_{tag}({{0}}, {{1}})", f"make_{tag}({{2}}, {{3}})"][:n])
    call = f"OPERATION({name.strip('_')}, {code * n})({operands})"
    parts = ", ".join(["a.x, a.y", "b.x, b.y"][:n])
%>
${t} ${", ".join(f'__{name}_{x}({", ".join([t] * 2 * n)}) OPENCL("{call}.{x}")' for x in ("re", "im"))};
inline complex<${t}> __of_${name}(${", ".join(f"complex<{t}> {x}" for x in "ab"[:n])}) {
    return {__${name}_re(${parts}), __${name}_im(${parts})};
}
    % endfor
% endfor
% for name in names:
${define("complex<T>", name, "Z a", f"__of_{name}(a)")}
% endfor
% for sign, values in operators.items():
    % for parameters, value in zip(("Z a, Z b", f"Z a, {real} b", f"{real} a, Z b"), values):
${define("complex<T>" if sign in "+-*/" else "bool", f"operator{sign}", parameters, value.replace("__", "__of___"))}
    % endfor
% endfor
${define("complex<T>", "pow", "Z a, Z b", "__of_pow(a, b)")}
${define("complex<T>", "pow", f"Z a, {real} b", "pow(a, complex<T>(b))")}
${define("complex<T>", "pow", f"{real} a, Z b", "pow(complex<T>(a), b)")}
${define("complex<T>", "polar", "T r, T angle = 0", "{r * ::cos(angle), r * ::sin(angle)}")}
% for name, value in {"operator+": "a", "operator-": "{-a.x, -a.y}", "conj": "{a.x, -a.y}"}.items():
${define("complex<T>", name, "Z a", value)}
% endfor
% for name, value in dict(real="a.x", imag="a.y", abs="hypot(a.x, a.y)", arg="atan2(a.y, a.x)", norm="a.x * a.x + a.y * a.y").items():
${define("T", name, "Z a", value)}
% endfor
% for name, sign in dict(isnan="||", isinf="||", isfinite="&&").items():
${define("bool", name, "Z a", f"::{name}(a.x) {sign} ::{name}(a.y)")}
% endfor
}
using thrust::complex;
% for t, f in (("float", "f"), ("double", "")):
<% z = f"cu{t.title()}Complex" %>
typedef complex<${t}> ${z};
inline ${z} make_${z}(${t} re, ${t} im) { return {re, im}; }
    % for name, sign in dict(add="+", sub="-", mul="*", div="/").items():
inline ${z} cuC${name}${f}(${z} a, ${z} b) { return a ${sign} b; }
    % endfor
    % for name in ("Creal", "Cimag", "Cabs", "Conj"):
inline auto cu${name}${f}(${z} a) { return ${"conj" if name == "Conj" else name[1:]}(a); }
    % endfor
% endfor
typedef cuFloatComplex cuComplex;
#define make_cuComplex make_cuFloatComplex
