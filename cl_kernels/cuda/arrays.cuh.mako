## CUDA's __half, whose operators round each result, CuPy's float16, which computes as a float, and
## the arrays and indexers of element-wise kernels, with the methods that CuPy's have.
#pragma once
float __half_value(unsigned short) OPENCL("OPERATION(half_from_bits, e)({0})");
% for t in ("float", "double"):
unsigned short __half_bits(${t}) OPENCL("OPERATION(half_bits, e${t[0]})({0})");
% endfor
% for t, explicit in (("__half", ""), ("float16", "explicit")):
struct ${t} {
    unsigned short bits;
    ${t}() = default;
    ${t}(float x) : bits(__half_bits(x)) {}
    template <class T, class = __if_numbers<void, T>>
    ${explicit} ${t}(T x) : bits(__half_bits(x * 1.f)) {}
    template <class T> __if_numbers<${t} &, T> operator=(T x) { return *this = ${t}(x); }
    operator float() const { return __half_value(bits); }
    % for sign in "+-*/":
    template <class T> ${t} &operator${sign}=(T x) { return *this = ${t}(*this ${sign} x); }
    % endfor
    ${t} operator-() const { return -(float)*this; }
};
% endfor
typedef __half half;
% for name, sign in dict(add="+", sub="-", mul="*", div="/").items():
half operator${sign}(half x, half y) { return (float)x ${sign} (float)y; }
half __h${name}(half x, half y) { return x ${sign} y; }
% endfor
float16 nextafter(float16, float16) REFUSED("which has no float16 form here");
half __float2half(float x) { return x; }
half __float2half_rn(float x) { return x; }
float __half2float(half x) { return x; }
half __habs(half x) { return fabs(x); }
bool __hisnan(half x) { return isnan(x); }
% for name in ("min", "max"):
half __h${name}(half x, half y) { return f${name}((float)x, (float)y); }
float16 ${name}(float16 x, float16 y) { return f${name}((float)x, (float)y); }
% endfor

template <int N> ptrdiff_t __product(const ptrdiff_t *x) {
    if constexpr (N == 0) return 1; else return x[N - 1] * __product<N - 1>(x);
}
template <int N, bool is_narrow = false> struct CIndexer {
    static const int ndim = N;
    typedef typename __choose<is_narrow, unsigned, size_t>::type I;
    ptrdiff_t shape_[N ? N : 1], index_[N ? N : 1];
    ptrdiff_t size() const { return __product<N>(shape_); }
    const ptrdiff_t *get() const { return index_; }
    template <int K = N - 1> void set(I i) {
        if constexpr (K <= 0) index_[0] = i;
        else index_[K] = i % (I)shape_[K], set<K - 1>(i / (I)shape_[K]);
    }
};
template <class T, int N, bool is_contiguous = false, bool is_narrow = false> struct CArray {
    static const int ndim = N;
    typedef typename __choose<is_narrow, int, ptrdiff_t>::type I;
    T *data_;
    ptrdiff_t shape_[N ? N : 1], strides_[N ? N : 1];
    ptrdiff_t size() const { return __product<N>(shape_); }
    const ptrdiff_t *shape() const { return shape_; }
    const ptrdiff_t *strides() const { return strides_; }
    template <int K = N - 1, class J> I offset(const J *index) const {
        if constexpr (K < 0) return 0;
        else return (I)index[K] * (I)strides_[K] + offset<K - 1>(index);
    }
    template <int K = N - 1> I unravel(I i) const {
        if constexpr (K <= 0) return i * (I)strides_[0];
        else return i % (I)shape_[K] * (I)strides_[K] + unravel<K - 1>(i / (I)shape_[K]);
    }
% for const in ("", "const"):
    ${const} T *data() ${const} { return data_; }
    template <class J> ${const} T &operator[](const J *index) ${const} {
        return *(T *)((char *)data_ + offset(index));
    }
    ${const} T &operator[](ptrdiff_t i) ${const} {
        if constexpr (is_contiguous && N) return data_[i];
        else return *(T *)((char *)data_ + unravel(i));
    }
% endfor
};
