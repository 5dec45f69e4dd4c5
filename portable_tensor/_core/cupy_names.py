"""What to write in place of the names of CuPy that we lack. docs/names.md has the longer table."""

_ADVICE = {
    "cuda": (
        "choose a device with `with pt.device(i):`, list them with `pt.devices()`, and wait with "
        "`pt.device().synchronize()`. Each device has one queue, so leave out streams and events"
    ),
    "is_available": "`pt.devices()` lists the usable devices",
    "ElementwiseKernel ReductionKernel": (
        "write the formula with tensors, which fuse by themselves, or use `pt.vectorize` or "
        "`pt.for_each`"
    ),
    "RawKernel RawModule": "CUDA source cannot run here: port it to OpenCL C, for `pt.Kernel`",
    "get_default_memory_pool": (
        "each device has a pool: use `free_cached`, `memory_stats` and `set_memory_limit` of "
        "`pt.device()`"
    ),
    "get_default_pinned_memory_pool": "transfers pin their own memory, and so does `pt.Mirror`",
    "memoize clear_memo": "use `functools.cache`, with the device as an argument",
    "scatter_add": "use `pt.add.at`",
    "fromDlpack": "use `pt.from_dlpack`",
}
CUPY_ADVICE = {name: advice for names, advice in _ADVICE.items() for name in names.split()}
