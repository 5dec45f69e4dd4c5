## The parts of the standard library and of math_constants.h that kernels commonly use.
<%
    macros = {"M_PI": math.pi, "M_PI_2": math.pi / 2, "M_E": math.e, "M_SQRT2": math.sqrt(2)}
    macros |= {"NAN": "__nan", "INFINITY": "__infinity", "INT_MIN": "(-INT_MAX - 1)"}
    for name, value in dict(PI="M_PI", NAN="NAN", INF="INFINITY").items():
        macros |= {f"CUDART_{name}": f"((double){value})", f"CUDART_{name}_F": f"((float){value})"}
    limits = [f"{t}_{x}" for t in ("FLT", "DBL") for x in ("MAX", "MIN", "EPSILON")]
    macros |= {name: f"__{name}__" for name in [*limits, "INT_MAX"]} | {"UINT_MAX": "(~0u)"}
%>
#pragma once
constexpr float __nan = __builtin_nanf(""), __infinity = __builtin_inff();
${"\n".join(f"#define {name} {value}" for name, value in macros.items())}
% for bits, t in {8: "char", 16: "short", 32: "int", 64: "long long"}.items():
typedef signed ${t} int${bits}_t;
typedef unsigned ${t} uint${bits}_t;
namespace std { using ::int${bits}_t, ::uint${bits}_t; }
% endfor
typedef unsigned uint;
namespace std {
using ::size_t, ::abs, ::sqrt, ::exp, ::log, ::pow, ::sin, ::cos, ::floor, ::isnan;
template <class T> constexpr T min(T a, T b) { return b < a ? b : a; }
template <class T> constexpr T max(T a, T b) { return a < b ? b : a; }
template <class T, T v> struct integral_constant { static constexpr T value = v; };
typedef integral_constant<bool, true> true_type;
typedef integral_constant<bool, false> false_type;
% for name in ("floating_point", "integral", "signed", "unsigned", "arithmetic"):
template <class T> struct is_${name} : integral_constant<bool, __is_${name}(T)> {};
template <class T> constexpr bool is_${name}_v = is_${name}<T>::value;
% endfor
template <class A, class B> struct is_same : integral_constant<bool, __is_same(A, B)> {};
template <bool c, class T = void> struct enable_if : __only<c, T> {};
template <bool c, class A, class B> struct conditional : __choose<c, A, B> {};
template <class T> struct numeric_limits {
    static_assert(__is_integral(T), "numeric_limits knows only the built-in numbers");
    static constexpr T max() { return ~0ULL >> (64 - 8 * sizeof(T) + __is_signed(T)); }
    static constexpr T min() { return __is_signed(T) ? -max() - 1 : 0; }
    static constexpr T lowest() { return min(); }
};
% for t, own in (("float", "FLT"), ("double", "DBL")):
template <> struct numeric_limits<${t}> {
    % for name in ("max", "min", "epsilon"):
    static constexpr ${t} ${name}() { return ${own}_${name.upper()}; }
    % endfor
    static constexpr ${t} lowest() { return -max(); }
    static constexpr ${t} infinity() { return INFINITY; }
    static constexpr ${t} quiet_NaN() { return NAN; }
};
% endfor
}
namespace cuda { namespace std = ::std; }
