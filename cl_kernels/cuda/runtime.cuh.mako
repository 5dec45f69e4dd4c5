## What CUDA gives every kernel. A function without a body is printed as its OPENCL text, in which
## {0} is the first argument, or is REFUSED with the reason.
<%
    reals = {"float": "f", "double": ""}
    integers = ("int", "unsigned", "long", "unsigned long", "long long", "unsigned long long")
    unary = """sqrt rsqrt cbrt exp exp2 exp10 expm1 log log2 log10 log1p logb sin cos tan sinpi cospi
        asin acos atan sinh cosh tanh asinh acosh atanh erf erfc lgamma tgamma fabs floor ceil trunc
        round rint""".split()
    unary = {name: name for name in unary} | {"nearbyint": "rint"}
    ours = {name: name for name in "erfinv erfcinv erfcx j0 j1 y0 y1".split()}
    ours |= {"normcdf": "ndtr", "normcdfinv": "ndtri", "cyl_bessel_i0": "i0", "cyl_bessel_i1": "i1"}
    binary = "pow atan2 hypot fmod remainder fmin fmax fdim copysign nextafter".split()
    vectors = {"char": "signed char", "longlong": "long long", "ulonglong": "unsigned long long"}
    vectors |= {t: t for t in ("short", "int", "long", "float", "double")}
    vectors |= {f"u{t}": f"unsigned {t}" for t in ("char", "short", "int", "long")}
%>
#pragma once
#define OPENCL(text) __attribute__((annotate(text)))
#define REFUSED(reason) OPENCL("!" reason)
#define __global__ OPENCL("global")
#define __shared__ OPENCL("shared")
% for name in ("device", "host", "constant", "managed", "noinline"):
#define __${name}__
% endfor
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(n) __attribute__((aligned(n)))
#define __CUDACC__ 1
#define __CUDACC_RTC__ 1
#define __CUDA_ARCH__ 600
#define NULL __null
#ifdef NDEBUG
#define assert(condition) ((void)0)
#else
void assert(bool) REFUSED("which cannot stop a kernel here: pass the option -DNDEBUG");
#endif
typedef unsigned long size_t;
typedef long ptrdiff_t;
template <bool, class A, class B> struct __choose { typedef A type; };
template <class A, class B> struct __choose<false, A, B> { typedef B type; };
template <bool, class T> struct __only {};
template <class T> struct __only<true, T> { typedef T type; };
template <class R, class... T> using __if_numbers = typename __only<(__is_arithmetic(T) && ...), R>::type;

% for name, t in vectors.items():
    % for n in (1, 2, 3, 4):
struct __align__(${1 if n == 3 else f"sizeof({t}) * {n} < 16 ? sizeof({t}) * {n} : 16"}) ${name}${n} { ${t} ${", ".join("xyzw"[:n])}; };
inline ${name}${n} make_${name}${n}(${", ".join(f"{t} {x}" for x in "xyzw"[:n])}) { return {${", ".join("xyzw"[:n])}}; }
    % endfor
% endfor
struct dim3 {
    unsigned x, y, z;
    dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
};
% for name, text in dict(threadIdx="THREAD", blockIdx="BLOCK", blockDim="EXTENT", gridDim="context->grid").items():
unsigned ${", ".join(f'__{name}_{x}() OPENCL("{text}_{x}")' for x in "xyz")};
inline uint3 __${name}() { return {__${name}_x(), __${name}_y(), __${name}_z()}; }
const uint3 ${name} = __${name}();
% endfor
const int warpSize = 32;

void __syncthreads() OPENCL("barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)");
void __threadfence_block() OPENCL("mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)");
int __syncthreads_count(int) OPENCL("count_threads(context, {0})");
int __syncthreads_or(int) OPENCL("(count_threads(context, {0}) != 0)");
int __syncthreads_and(int) OPENCL("(count_threads(context, !{0}) == 0)");
% for name in ("shfl", "shfl_up", "shfl_down", "shfl_xor"):
template <class T> T __${name}(T, int, int = 32) REFUSED("which relies on a warp's lock step");
template <class T> T __${name}_sync(unsigned, T, int, int = 32) REFUSED("which relies on a warp's lock step");
% endfor
% for name in "syncwarp activemask ballot ballot_sync any any_sync all all_sync match_any_sync".split():
unsigned __${name}(...) REFUSED("which relies on a warp's lock step");
% endfor
void __threadfence() REFUSED("since OpenCL does not order memory between blocks");
int printf(const char *, ...) REFUSED("since kernels cannot print here");
template <class T> T __ldg(const T *p) { return *p; }

% for t, f in reals.items():
    % for own in dict.fromkeys(("", f)):
        % for name, text in (unary | {x: f"OPERATION({y}, {t[0]})" for x, y in ours.items()}).items():
${t} ${name}${own}(${t}) OPENCL("${text}({0})");
        % endfor
        % for name in binary:
${t} ${name}${own}(${t}, ${t}) OPENCL("${name}({0}, {1})");
        % endfor
${t} fma${own}(${t}, ${t}, ${t}) OPENCL("fma({0}, {1}, {2})");
${t} ldexp${own}(${t}, int) OPENCL("ldexp({0}, {1})"), scalbn${own}(${t}, int) OPENCL("ldexp({0}, {1})");
${t} frexp${own}(${t}, int *) OPENCL("frexp({0}, {1})"), modf${own}(${t}, ${t} *) OPENCL("modf({0}, {1})");
inline void sincos${own}(${t} x, ${t} *s, ${t} *c) { *s = sin(x), *c = cos(x); }
inline void sincospi${own}(${t} x, ${t} *s, ${t} *c) { *s = sinpi(x), *c = cospi(x); }
        % for name in ("rint", "round"):
inline long l${name}${own}(${t} x) { return ${name}(x); }
inline long long ll${name}${own}(${t} x) { return ${name}(x); }
        % endfor
    % endfor
${t} abs(${t}) OPENCL("fabs({0})"), pow(${t}, int) OPENCL("pown({0}, {1})");
${t} min(${t}, ${t}) OPENCL("fmin({0}, {1})"), max(${t}, ${t}) OPENCL("fmax({0}, {1})");
    % for name in ("isnan", "isinf", "isfinite", "signbit"):
bool ${name}(${t}) OPENCL("(${name}({0}) != 0)");
    % endfor
    % for name, sign in dict(add="+", sub="-", mul="*", div="/").items():
inline ${t} __${t[0]}${name}_rn(${t} x, ${t} y) { return x ${sign} y; }
    % endfor
inline ${t} __${t[0]}sqrt_rn(${t} x) { return sqrt(x); }
inline ${t} __${t[0]}rcp_rn(${t} x) { return 1 / x; }
${t} __fma${f}_rn(${t}, ${t}, ${t}) OPENCL("fma({0}, {1}, {2})");
    % for short, whole in dict(int="int", uint="unsigned", ll="long long").items():
inline ${t} __${short}2${t}_rn(${whole} x) { return x; }
        % for mode, rounding in dict(rn="rint", rz="trunc", ru="ceil", rd="floor").items():
inline ${whole} __${t}2${short}_${mode}(${t} x) { return ${rounding}(x); }
        % endfor
    % endfor
% endfor
## Integers and mixed types are computed as doubles.
% for name in [*unary, "isnan", "isinf", "isfinite", "signbit"]:
template <class T> __if_numbers<decltype(${name}(0.)), T> ${name}(T x) { return ${name}((double)x); }
% endfor
% for name in binary:
template <class A, class B> __if_numbers<double, A, B> ${name}(A x, B y) { return ${name}((double)x, (double)y); }
% endfor
% for name in "exp exp10 log log2 log10 sin cos tan".split():
float __${name}f(float) OPENCL("${name}({0})");
% endfor
float __powf(float, float) OPENCL("pow({0}, {1})"), __saturatef(float) OPENCL("fmin(fmax({0}, 0.f), 1.f)");
float __fdividef(float, float) OPENCL("({0} / {1})"), fdividef(float, float) OPENCL("({0} / {1})");
inline void __sincosf(float x, float *s, float *c) { sincos(x, s, c); }
% for name in ("min", "max"):
    % for t in integers:
${t} ${name}(${t}, ${t}) OPENCL("${name}({0}, {1})");
    % endfor
template <class A, class B> __if_numbers<decltype(A() + B()), A, B> ${name}(A x, B y) {
    return ${name}((decltype(x + y))x, (decltype(x + y))y);
}
% endfor
% for name, t in zip(("abs", "abs", "abs", "labs", "llabs"), ("int", *integers[2::2] * 2)):
${t} ${name}(${t}) OPENCL("abs({0})");
% endfor
% for end, t, bits in (("", "unsigned", 32), ("ll", "unsigned long long", 64)):
int __popc${end}(${t}) OPENCL("popcount({0})"), __clz${end}(${t}) OPENCL("clz({0})");
inline int __ffs${end}(${t} x) { return ${bits} - __clz${end}(x & -x); }
% endfor
% for u, t, wide in (("", "int", "long long"), ("u", "unsigned", "unsigned long long")):
${t} __${u}mulhi(${t}, ${t}) OPENCL("mul_hi({0}, {1})");
${wide} __${u}mul64hi(${wide}, ${wide}) OPENCL("mul_hi({0}, {1})");
inline ${t} __${u}mul24(${t} x, ${t} y) { return (x << 8 >> 8) * (y << 8 >> 8); }
${t} __float_as_${u}int(float) OPENCL("as_int({0})");
float __${u}int_as_float(${t}) OPENCL("as_float({0})");
% endfor
long long __double_as_longlong(double) OPENCL("as_long({0})");
double __longlong_as_double(long long) OPENCL("as_double({0})");

% for t, prefix in (("int", "atomic"), ("unsigned", "atomic"), ("unsigned long long", "atom"), ("long long", "atom")):
${t} atomicCAS(${t} *, ${t}, ${t}) OPENCL("${prefix}_cmpxchg({0}, {1}, {2})");
    % for name in ("Add", "Sub", "Exch") + ("Min", "Max", "And", "Or", "Xor") * (prefix == "atomic"):
${t} atomic${name}(${t} *, ${t}) OPENCL("${prefix}_${name.lower().replace("exch", "xchg")}({0}, {1})");
    % endfor
% endfor
## OpenCL 1.2 lacks the others, so they guess the old bits until they are right.
<%def name="atomic(name, t, new, bits='', to_bits='', from_bits='')">
inline ${t} atomic${name}(${t} *p, ${t} x) {
    for (${bits or t} guess = 0, seen; true; guess = seen) {
        ${t} old = ${from_bits}(guess);
        if ((seen = atomicCAS((${bits or t} *)p, guess, ${to_bits}(${new}))) == guess) return old;
    }
}
</%def>
${atomic("Add", "float", "old + x", "int", "__float_as_int", "__int_as_float")}
${atomic("Add", "double", "old + x", "long long", "__double_as_longlong", "__longlong_as_double")}
${atomic("Inc", "unsigned", "old >= x ? 0 : old + 1")}
${atomic("Dec", "unsigned", "old == 0 || old > x ? x : old - 1")}
% for name, new in dict(Min="min(old, x)", Max="max(old, x)", And="old & x", Or="old | x", Xor="old ^ x").items():
${atomic(name, "long long", new)}${atomic(name, "unsigned long long", new)}
% endfor
inline float atomicExch(float *p, float x) { return __int_as_float(atomicExch((int *)p, __float_as_int(x))); }
