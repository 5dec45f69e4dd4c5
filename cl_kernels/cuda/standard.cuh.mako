## The parts of the standard library and of math_constants.h that kernels commonly use.
<%
    maths = {"PI": math.pi, "PI_2": math.pi / 2, "PI_4": math.pi / 4, "1_PI": 1 / math.pi}
    maths |= {"E": math.e, "LN2": math.log(2), "LN10": math.log(10), "2_PI": 2 / math.pi}
    maths |= {"SQRT2": math.sqrt(2), "SQRT1_2": math.sqrt(0.5)}
%>
#pragma once
% for name, value in maths.items():
#define M_${name} ${value}
% endfor
constexpr float __nan = __builtin_nanf(""), __infinity = __builtin_inff();
#define NAN __nan
#define INFINITY __infinity
% for name, value in dict(PI="M_PI", NAN="NAN", INF="INFINITY").items():
#define CUDART_${name} ((double)${value})
#define CUDART_${name}_F ((float)${value})
% endfor
% for name in ("FLT_MAX", "FLT_MIN", "FLT_EPSILON", "DBL_MAX", "DBL_MIN", "DBL_EPSILON"):
#define ${name} __${name}__
% endfor
% for name, own in dict(SHRT="SHRT", INT="INT", LONG="LONG", LLONG="LONG_LONG").items():
#define ${name}_MAX __${own}_MAX__
#define ${name}_MIN (-${name}_MAX - 1)
#define U${name}_MAX (${name}_MAX * 2U + 1U)
% endfor
namespace std {
% for bits, t in {8: "char", 16: "short", 32: "int", 64: "long long"}.items():
typedef signed ${t} int${bits}_t;
typedef unsigned ${t} uint${bits}_t;
% endfor
% for name in "size_t ptrdiff_t abs fabs min max sqrt exp log pow sin cos floor ceil round isnan isinf".split():
using ::${name};
% endfor
template <class T, T v> struct integral_constant { static constexpr T value = v; };
typedef integral_constant<bool, true> true_type;
typedef integral_constant<bool, false> false_type;
% for name in ("floating_point", "integral", "signed", "unsigned", "arithmetic"):
template <class T> struct is_${name} : integral_constant<bool, __is_${name}(T)> {};
template <class T> constexpr bool is_${name}_v = is_${name}<T>::value;
% endfor
template <class A, class B> struct is_same : integral_constant<bool, __is_same(A, B)> {};
template <class A, class B> constexpr bool is_same_v = __is_same(A, B);
template <bool c, class T = void> struct enable_if : __only<c, T> {};
template <bool c, class T = void> using enable_if_t = typename __only<c, T>::type;
template <bool c, class A, class B> struct conditional : __choose<c, A, B> {};
template <bool c, class A, class B> using conditional_t = typename __choose<c, A, B>::type;
template <class T> struct numeric_limits {
    static_assert(__is_integral(T), "numeric_limits knows only the built-in numbers");
    static constexpr T max() { return ~0ULL >> (64 - 8 * sizeof(T) + __is_signed(T)); }
    static constexpr T min() { return __is_signed(T) ? -max() - 1 : 0; }
    static constexpr T lowest() { return min(); }
};
% for t, own in (("float", "FLT"), ("double", "DBL")):
template <> struct numeric_limits<${t}> {
    % for name, value in dict(max="#_MAX", min="#_MIN", lowest="-#_MAX", epsilon="#_EPSILON", infinity="INFINITY", quiet_NaN="NAN").items():
    static constexpr ${t} ${name}() { return ${value.replace("#", own)}; }
    % endfor
};
% endfor
}
namespace cuda { namespace std = ::std; }
% for bits in (8, 16, 32, 64):
using std::int${bits}_t, std::uint${bits}_t;
% endfor
