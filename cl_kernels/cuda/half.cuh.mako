## CUDA's __half, whose operators round each result, and CuPy's float16, which computes as a float.
#pragma once
float __half_value(const unsigned short *) OPENCL("vload_half(0, (private half *){0})");
% for t in ("float", "double"):
void __store_half(${t}, unsigned short *) OPENCL("vstore_half_rte({0}, 0, (private half *){1})");
inline unsigned short __half_bits(${t} x) { unsigned short bits; __store_half(x, &bits); return bits; }
% endfor
% for name in ("__half", "float16"):
struct ${name} {
    unsigned short bits;
    ${name}() = default;
    ${name}(float x) : bits(__half_bits(x)) {}
    ${"explicit" * (name == "float16")} ${name}(double x) : bits(__half_bits(x)) {}
    template <class T, class = __if_numbers<void, T>>
    ${"explicit" * (name == "float16")} ${name}(T x) : bits(__half_bits((float)x)) {}
    operator float() const { unsigned short own = bits; return __half_value(&own); }
    % for sign in "+-*/":
    template <class T> ${name} &operator${sign}=(const T &x) { return *this = ${name}(*this ${sign} x); }
    % endfor
    ${name} operator-() const { return -(float)*this; }
};
% endfor
typedef __half half;
% for name, sign in dict(add="+", sub="-", mul="*", div="/").items():
inline half operator${sign}(const half &x, const half &y) { return (float)x ${sign} (float)y; }
inline half __h${name}(half x, half y) { return x ${sign} y; }
% endfor
inline half __float2half(float x) { return x; }
inline half __float2half_rn(float x) { return x; }
inline float __half2float(half x) { return x; }
inline unsigned short __half_as_ushort(half x) { return x.bits; }
inline half __ushort_as_half(unsigned short bits) { half x; x.bits = bits; return x; }
% for name in ("min", "max", "fmin", "fmax", "copysign"):
inline float16 ${name}(float16 x, float16 y) { return ${name}((float)x, (float)y); }
% endfor
