## What CUDA gives every kernel. A function without a body is printed as its OPENCL text, in which
## {0} is the first argument and {spaces[0]} its address space, or is REFUSED with the reason.
<%
    unary = {x: x for x in """sqrt rsqrt cbrt exp exp2 exp10 expm1 log log2 log10 log1p sin cos tan
        sinpi cospi asin acos atan sinh cosh tanh asinh acosh atanh erf erfc lgamma tgamma fabs
        floor ceil trunc round rint""".split()} | {"nearbyint": "rint"}
    ours = {x: x for x in "erfinv erfcinv erfcx j0 j1 y0 y1".split()}
    ours |= {"normcdf": "ndtr", "normcdfinv": "ndtri", "cyl_bessel_i0": "i0", "cyl_bessel_i1": "i1"}
    binary = "pow atan2 hypot fmod remainder fmin fmax fdim copysign nextafter".split()
    tests = ("isnan", "isinf", "isfinite", "signbit")
    words = {"longlong": "long long"} | {t: t for t in ("int", "long", "short", "char")}
    words |= {f"u{x}": f"unsigned {t}" for x, t in words.items()}
    words |= {"char": "signed char", "float": "float", "double": "double"}
    places = dict(threadIdx="THREAD", blockIdx="BLOCK", blockDim="EXTENT", gridDim="context->grid")
    int32, int64 = ("int", "unsigned"), ("long long", "unsigned long long")
%>
<%def name="built_in(result, name, types, own='')" buffered="True">
<% listed = ", ".join(f"{{{k}}}" for k in range(len(types))) %>
${result} ${name}(${", ".join(types)}) OPENCL("(${own or name}(${listed}))");
</%def>
#pragma once
#define OPENCL(text) __attribute__((annotate(text)))
#define REFUSED(reason) OPENCL("!" reason)
#define __global__ OPENCL("global")
#define __shared__ OPENCL("shared")
% for name in ("device", "host", "constant", "noinline", "forceinline"):
#define __${name}__
% endfor
#define __launch_bounds__(...)
#define __align__(n) __attribute__((aligned(n)))
#define __CUDACC__ 1
#define __CUDACC_RTC__ 1
#define __CUDA_ARCH__ 600
#define NULL 0
typedef unsigned long size_t;
typedef long ptrdiff_t;
template <bool, class A, class B> struct __choose { typedef A type; };
template <class A, class B> struct __choose<false, A, B> { typedef B type; };
template <bool, class T> struct __only {};
template <class T> struct __only<true, T> { typedef T type; };
template <class R, class... T>
using __if_numbers = typename __only<(__is_arithmetic(T) && ...), R>::type;

% for name, t, axes in ((x + str(n), words[x], "xyzw"[:n]) for x in words for n in (1, 2, 3, 4)):
<% size = f"sizeof({t}) * {1 if len(axes) == 3 else len(axes)}" %>
struct __align__(${size} < 16 ? ${size} : 16) ${name} { ${t} ${", ".join(axes)}; };
${name} make_${name}(${", ".join(f"{t} {x}" for x in axes)}) { return {${", ".join(axes)}}; }
% endfor
% for name, text in places.items():
unsigned ${", ".join(f'__{name}{x}() OPENCL("{text}_{x}")' for x in "xyz")};
uint3 __${name}() { return {__${name}x(), __${name}y(), __${name}z()}; }
const uint3 ${name} = __${name}();
% endfor
struct dim3 {
    unsigned x, y, z;
    dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
    dim3(uint3 v) : x(v.x), y(v.y), z(v.z) {}
};
const int warpSize = 32;

void __syncthreads() OPENCL("barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)");
void __threadfence_block() OPENCL("mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)");
void __threadfence() REFUSED("since OpenCL does not order memory between blocks");
% for name in "shfl shfl_up shfl_down shfl_xor ballot any all syncwarp activemask".split():
int __${name}(...) REFUSED("which relies on a warp's lock step");
int __${name}_sync(...) REFUSED("which relies on a warp's lock step");
% endfor
int printf(...) REFUSED("since kernels cannot print here");
#ifdef NDEBUG
#define assert(condition) ((void)0)
#else
void assert(bool) REFUSED("which cannot stop a kernel here: pass the option -DNDEBUG");
#endif
#define __builtin_assume(condition) ((void)0)
template <class T> T __ldg(const T *p) { return *p; }

% for t, f in (("float", "f"), ("float", ""), ("double", "")):
    % for name, own in (unary | {x: f"OPERATION({y}, {t[0]})" for x, y in ours.items()}).items():
${built_in(t, name + f, [t], own)}
    % endfor
    % for name, other in [(x, [t]) for x in binary] + [("fma", [t, t]), ("ldexp", ["int"])]:
${built_in(t, name + f, [t, *other], name)}
    % endfor
${built_in(t, f"frexp{f}", [t, "int *"], "frexp")} ${built_in(t, f"modf{f}", [t, f"{t} *"], "modf")}
void sincos${f}(${t} x, ${t} *s, ${t} *c) { *s = sin${f}(x), *c = cos${f}(x); }
    % for name in ("lrint", "llrint", "lround", "llround"):
long long ${name}${f}(${t} x) { return ${name.lstrip("l")}${f}(x); }
    % endfor
% endfor
% for t, whole in (("float", "int"), ("double", "longlong")):
${built_in(t, "abs", [t], "fabs")} ${built_in(t, "pow", [t, "int"], "pown")}
${built_in(t, "min", [t, t], "fmin")} ${built_in(t, "max", [t, t], "fmax")}
${"".join(built_in("bool", name, [t], f"!!{name}") for name in tests)}
    % for x in (whole, f"u{whole}"):
${built_in(words[x], f"__{t}_as_{x}", [t], f"as_{whole[:4]}")}
${built_in(t, f"__{x}_as_{t}", [words[x]], f"as_{t}")}
    % endfor
    % for name, sign in dict(add="+", sub="-", mul="*", div="/").items():
${t} __${t[0]}${name}_rn(${t} x, ${t} y) { return x ${sign} y; }
    % endfor
    % for mode, rounding in dict(rn="rint", rz="trunc", ru="ceil", rd="floor").items():
int __${t}2int_${mode}(${t} x) { return ${rounding}(x); }
    % endfor
% endfor
% for t in (*int32, *int64, "long", "unsigned long"):
${built_in(t, "min", [t, t])} ${built_in(t, "max", [t, t])}
${"" if "unsigned" in t else built_in(t, "abs", [t])}
% endfor
${built_in("long", "labs", ["long"], "abs")} ${built_in("long long", "llabs", ["long long"], "abs")}
## Integers and mixed types are computed as doubles.
% for name in [*unary, *tests]:
template <class T> __if_numbers<decltype(${name}(0.)), T> ${name}(T x) { return ${name}(x * 1.); }
% endfor
% for name in [*binary, "min", "max"]:
<% t = "double" if name in binary else "decltype(A() + B())" %>
template <class A, class B> __if_numbers<${t}, A, B> ${name}(A x, B y) {
    return ${name}((${t})x, (${t})y);
}
% endfor
% for name in "exp exp10 log log2 log10 sin cos tan pow sincos".split():
#define __${name}f ${name}f
% endfor
float __saturatef(float x) { return fmin(fmax(x, 0.f), 1.f); }
#define __fdividef __fdiv_rn
#define __fsqrt_rn sqrtf
#define __fmaf_rn fmaf
float __nanf() OPENCL("NAN");
#define nanf(tag) __nanf()
#define nan(tag) ((double)__nanf())
% for end, t, bits in (("", int32[1], 32), ("ll", int64[1], 64)):
${built_in("int", f"__popc{end}", [t], "popcount")} ${built_in("int", f"__clz{end}", [t], "clz")}
int __ffs${end}(${t} x) { return ${bits} - __clz${end}(x & -x); }
% endfor
% for u, t in (("", "int"), ("u", "unsigned")):
${built_in(t, f"__{u}mulhi", [t, t], "mul_hi")} ${built_in(t, f"__{u}hadd", [t, t], "hadd")}
${t} __${u}mul24(${t} x, ${t} y) { return (x << 8 >> 8) * (y << 8 >> 8); }
% endfor

% for t, prefix in [(t, "atomic_") for t in int32] + [(t, "atom_") for t in int64]:
${built_in(t, "atomicCAS", [f"{t} *", t, t], prefix + "cmpxchg")}
    % for name in ("Add", "Sub", "Exch") + ("Min", "Max", "And", "Or", "Xor") * (t in int32):
${built_in(t, f"atomic{name}", [f"{t} *", t], prefix + name.lower().replace("exch", "xchg"))}
    % endfor
% endfor
## OpenCL 1.2 lacks the others. Unless PTX has one, it guesses the old bits until they are right.
bool __has_ptx(void *) OPENCL("HAS_PTX_{spaces[0]}");
<%def name="atomic(name, t, new)">
${t} __ptx_add(${t} *, ${t}) OPENCL("atomic_ptx_add_${t}((size_t){0}, {1})");
${t} atomic${name}(${t} *p, ${t} x) {
    ${"if (__has_ptx(p)) return __ptx_add(p, x);" * (name == "Add")}
    union { ${t} value; ${"int" if t in ("float", "unsigned") else "long long"} bits; } old, next;
    for (auto seen = old.bits = 0; true; old.bits = seen) {
        next.value = ${new.replace("old", "old.value")};
        seen = atomicCAS((decltype(seen) *)p, old.bits, next.bits);
        if (seen == old.bits) return old.value;
    }
}
</%def>
${atomic("Add", "float", "old + x")} ${atomic("Add", "double", "old + x")}
${atomic("Exch", "float", "x")} ${atomic("Inc", "unsigned", "old >= x ? 0 : old + 1")}
% for t in int64:
${atomic("Min", t, "min(old, x)")} ${atomic("Max", t, "max(old, x)")} ${atomic("Or", t, "old | x")}
% endfor
