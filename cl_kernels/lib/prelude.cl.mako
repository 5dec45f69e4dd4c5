## Opens every kernel.
<%def name="prelude(index, uses_double)">
% if uses_double:
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
% endif
## Each step rounds as NumPy's does, whether or not it is fused with the next.
#pragma OPENCL FP_CONTRACT OFF
typedef ${index} index_t;
typedef ${index.unsigned} uindex_t;
#define KERNEL(group_size) kernel __attribute__((reqd_work_group_size(group_size, 1, 1))) void
#define INLINE static inline __attribute__((always_inline))
## n / d for n >= 0, from the constants of `division_constants(d)`.
INLINE index_t quotient(index_t n, uindex_t magic, int shift)
{
    return (mul_hi((uindex_t)n, magic) + (uindex_t)n) >> shift;
}
</%def>
