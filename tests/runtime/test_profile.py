import json

import numpy as np
import pytest

import portable_tensor as pt


@pytest.mark.parametrize("slow_profiling", ["false", "true"])
def test_counters_table_and_trace(reopened, tmp_path, slow_profiling):
    with reopened(f"[[device]]\nquirks.slow_profiling = {slow_profiling}"):
        x = pt.ones((64, 64), pt.float32)
        with pt.options(fuse=False), pt.profile() as profile:
            y = pt.asarray(np.ones((64, 64), np.float32))
            result = ((x + y + y) @ x).numpy()
        x + y  # outside the block
    np.testing.assert_array_equal(result, 3 * 64)
    assert profile.bytes_to_device == profile.bytes_to_host == 64 * 64 * 4

    rows = {line.split()[0]: line.split() for line in str(profile).splitlines()}
    assert (rows["add"][1], rows["add"][-1]) == ("2", "GB/s")
    assert (rows["matmul"][1], rows["matmul"][-1]) == ("1", "GFLOP/s")
    profile.save_trace(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert sum(event["name"] in ("add", "matmul") for event in events) == profile.launches


def test_new_shapes_offsets_and_scalars_need_no_new_kernel(reopened):
    device = reopened()
    x = pt.ones(4096, pt.float32, device=device)
    x.numpy(), (x * 2.0).numpy()
    kernels = len(device.compiler.kernels)
    with pt.profile() as profile:
        for step in range(1, 6):
            (x[step : 700 * step] * (step + 0.5)).numpy()
    assert (profile.launches, len(device.compiler.kernels)) == (5, kernels)
