## The arrays and indexers of element-wise kernels, with the methods that CuPy's have.
#pragma once
#include <_half>
template <int N> ptrdiff_t __product(const ptrdiff_t *x) {
    if constexpr (N == 0) return 1; else return x[N - 1] * __product<N - 1>(x);
}
template <int N, bool is_narrow = false> struct CIndexer {
    static const int ndim = N;
    typedef typename __choose<is_narrow, unsigned, size_t>::type count_t;
    ptrdiff_t shape_[N ? N : 1], index_[N ? N : 1];
    ptrdiff_t size() const { return __product<N>(shape_); }
    const ptrdiff_t *get() const { return index_; }
    template <int K = N - 1> void set(count_t i) {
        if constexpr (K <= 0) index_[0] = i;
        else index_[K] = i % (count_t)shape_[K], set<K - 1>(i / (count_t)shape_[K]);
    }
};
template <class T, int N, bool is_contiguous = false, bool is_narrow = false> struct CArray {
    static const int ndim = N;
    static const bool c_contiguous = is_contiguous;
    typedef typename __choose<is_narrow, int, ptrdiff_t>::type index_t;
    T *data_;
    ptrdiff_t shape_[N ? N : 1], strides_[N ? N : 1];
    ptrdiff_t size() const { return __product<N>(shape_); }
    const ptrdiff_t *shape() const { return shape_; }
    const ptrdiff_t *strides() const { return strides_; }
    template <int K, class I> index_t offset(const I *index) const {
        if constexpr (K == 0) return 0;
        else return (index_t)index[K - 1] * (index_t)strides_[K - 1] + offset<K - 1>(index);
    }
    template <int K> index_t unravel(index_t i) const {
        if constexpr (K == 0) return i * (index_t)strides_[0];
        else return i % (index_t)shape_[K] * (index_t)strides_[K] + unravel<K - 1>(i / (index_t)shape_[K]);
    }
% for const in ("", "const"):
    ${const} T *data() ${const} { return data_; }
    template <class I> ${const} T &operator[](const I *index) ${const} {
        return *(T *)((char *)data_ + offset<N>(index));
    }
    ${const} T &operator[](ptrdiff_t i) ${const} {
        if constexpr (N == 0) return *data_;
        else if constexpr (is_contiguous) return data_[i];
        else return *(T *)((char *)data_ + unravel<N - 1>(i));
    }
% endfor
};
% for t in ("int", "long long"):
inline ${t} _floor_divide(${t} x, ${t} y) { return y ? x / y - (x % y && (x < 0) != (y < 0)) : 0; }
inline unsigned ${t} _floor_divide(unsigned ${t} x, unsigned ${t} y) { return y ? x / y : 0; }
% endfor
% for t in ("float", "double"):
inline ${t} _floor_divide(${t} x, ${t} y) { return floor(x / y); }
% endfor
