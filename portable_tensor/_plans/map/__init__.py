"""Plans of the kernels in cl_kernels/map/.

Copies move words of the item's size, so one kernel serves many dtypes, and `extract_patches` is a
copy between strided views. `for_each` also ends here: its affine accesses become strided views, and
the others become `gather` and `scatter` steps.
"""
