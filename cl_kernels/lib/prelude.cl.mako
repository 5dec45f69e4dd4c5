## Opens every kernel.
<%def name="prelude(index, code)">
% if "double" in code:
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
% endif
## Each step rounds as NumPy's does, whether or not it is fused with the next.
#pragma OPENCL FP_CONTRACT OFF
typedef ${index} index_t;
typedef ${index.unsigned} uindex_t;
#define KERNEL(group_size) kernel __attribute__((reqd_work_group_size(group_size, 1, 1))) void
#define INLINE static inline __attribute__((always_inline))
## Some drivers mistake a variable's cast address after a barrier. In a call, it never meets one.
<% is_called = lib.quirks.cast_addresses_fail and "barrier(" in code %>
#define CASTS_ADDRESS ${"__attribute__((noinline))" if is_called else "INLINE"}
## A grid has one axis, and a long launch enqueues it in several ranges of groups. Each range passes
## three global offsets: its first item, its first group, and the number of groups outside it. With
## these definitions a kernel sees the whole grid, whichever range it runs in.
INLINE size_t whole_group_id(void) { return (uint)get_group_id(0) + (uint)get_global_offset(1); }
INLINE size_t whole_groups(void) { return (uint)get_num_groups(0) + (uint)get_global_offset(2); }
INLINE size_t whole_global_id(void) { return get_global_id(0); }
#define get_group_id(axis) ((axis) ? 0 : whole_group_id())
#define get_num_groups(axis) ((axis) ? 1 : whole_groups())
#define get_global_id(axis) ((axis) ? 0 : whole_global_id())
#define get_global_size(axis) (get_num_groups(axis) * get_local_size(axis))
## n / d for n >= 0, from the constants of `division_constants(d)`.
INLINE index_t quotient(index_t n, uindex_t magic, int shift)
{
    return (mul_hi((uindex_t)n, magic) + (uindex_t)n) >> shift;
}
</%def>
