"""How tensors behave, apart from the values that the sweep checks."""

import copy
import inspect

import numpy as np
import pyopencl as cl
import pytest

import portable_tensor as pt


@pytest.fixture
def host():
    return np.arange(24, dtype=np.float32).reshape(4, 6)


def assert_same(tensor, expected):
    np.testing.assert_array_equal(tensor.numpy(), expected, strict=True)


def test_uploads_copy_and_keep_their_order(host):
    fortran = np.asfortranarray(host)
    y = pt.asarray(fortran)
    fortran[...] = 0
    assert y.strides == (y + 1).strides == y.numpy().strides == fortran.strides
    assert_same(y, host)


def test_awkward_host_arrays_upload_and_download(host, x):
    unaligned = np.frombuffer(b"\0" + host.tobytes(), np.float32, offset=1).reshape(host.shape)
    for source in (host.astype(">f4"), unaligned, host[::-1].copy()[::-1]):
        assert_same(pt.asarray(source), host)
    target = np.zeros((4, 12), np.float32)
    x.numpy(out=target[:, ::2])
    np.testing.assert_array_equal(target[:, ::2], host)


def test_views_share_memory_and_elements_do_not(host, x):
    for array in (x, host):
        array.T[1::2][:, 0] = -1
        array[0, 0], array[1, 1] = array[1, 1], array[0, 0]
        element = array[2, 2]
        element += 100
        array[3, 3] += 5
        array.reshape(-1)[-1, ...].fill(7)
    assert_same(x, host)


def test_reset_and_copy_from_leave_older_views_alone(host, x):
    row = x[1]
    x.copy_from(x[2, :3])
    assert_same(x, host[2, :3])
    x.reset((2, 2))
    assert_same(x, np.zeros((2, 2), np.float32))
    with pytest.raises(ValueError):
        x.copy_from(["not a number"])
    assert x.shape == (2, 2)
    assert_same(row, host[1])


def test_from_buffer_shares_checks_bounds_and_sees_overlap():
    device, values = pt.device(), np.arange(2048, dtype=np.int32)
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    buffer = cl.Buffer(device.queue.context, flags, hostbuf=values)
    whole = pt.from_buffer(buffer, 2048, pt.int32, device=device)
    upper = pt.from_buffer(buffer.get_sub_region(4096, 4096), 1024, pt.int32, device=device)
    upper += whole[1023:-1]
    values[1024:] += values[1023:-1]
    assert_same(whole, values)
    odd = pt.from_buffer(buffer, 3, pt.int32, device=device, offset=1)
    assert_same(odd + 1, np.frombuffer(values, np.int32, 3, offset=1) + 1)
    for offset in (-4, 4):
        with pytest.raises(ValueError, match="8192"):
            pt.from_buffer(buffer, 2048, pt.int32, device=device, offset=offset)


def test_numpy_operands_and_ufuncs_stay_on_the_device(host, x):
    with pt.options(implicit_download=False):
        results = host + x, np.add(x, host), np.float32(2) * x, x + host.tolist()
        with pytest.raises(TypeError, match="implicit_download"):
            np.asarray(x)
    for result in results:
        assert result.tolist() == (2 * host).tolist()
    assert x.__add__(object()) is NotImplemented
    assert (x == "text").tolist() == np.zeros(x.shape, bool).tolist()


@pytest.mark.parametrize(
    ("error", "words", "action"),
    [
        (ValueError, r"\(4, 6\) \(4,\)", lambda x: x + x[:, 0]),
        (ValueError, "`out` has shape", lambda x: pt.add(x, x, out=x[0])),
        (ValueError, "`out` has shape", lambda x: x.sum(0, out=x[:, 0])),
        (ValueError, "6 is not 4", lambda x: x @ x),
        (ValueError, "needs `out`", lambda x: pt.linalg.gemm(x, x.T, beta=1)),
        (ValueError, "cannot reshape", lambda x: x.reshape(5, -1)),
        (ValueError, "without a copy", lambda x: x.T.reshape(-1, copy=False)),
        (ValueError, "could not broadcast", lambda x: x.__setitem__(0, [1, 2])),
        (ValueError, "for a view", lambda x: x.sum(out=x[0, 0])),
        (ValueError, "negative dimensions", lambda x: pt.zeros(-1)),
        (ValueError, "order", lambda x: pt.zeros(1, order="Z")),
        (ValueError, "negative integer powers", lambda x: pt.arange(3) ** -1),
        (ValueError, "patch shape", lambda x: pt.extract_patches(x, (5, 1))),
        (ValueError, "does not fit", lambda x: pt.nn.im2col(x[None], 7)),
        (ValueError, "stride must be at least 1", lambda x: pt.nn.im2col(x[None], 2, stride=0)),
        (ValueError, "needs columns of shape", lambda x: pt.nn.col2im(x[None], 6, 2)),
        (IndexError, "index 4 is out of bounds", lambda x: x[4]),
        (IndexError, "too many", lambda x: x[0, 0, 0]),
        (IndexError, "not float", lambda x: x[1.0]),
        (np.exceptions.AxisError, "axis 2", lambda x: x.sum(2)),
        (TypeError, "same_kind", lambda x: x.__iadd__(1j)),
        (TypeError, "bitwise_and is not defined", lambda x: x & x),
        (TypeError, "must be a Tensor", lambda x: pt.exp(x, out=np.empty((4, 6)))),
        (TypeError, "cannot hold dtype", lambda x: pt.asarray(["text"])),
        (TypeError, "structured", lambda x: x.view("f4,f4") + 1),
        (TypeError, "no device form", lambda x: np.isnat(x)),
        (TypeError, "0-d", lambda x: iter(x[0, 0, ...])),
        (OverflowError, "300", lambda x: x.view(pt.uint8) + 300),
        (MemoryError, "largest buffer", lambda x: pt.empty(2**50, pt.uint8)),
    ],
)
def test_bad_input_is_named_and_changes_nothing(host, x, error, words, action):
    with pytest.raises(error, match=words):
        action(x)
    assert_same(x, host)


def test_forcing_too_narrow_an_index_raises():
    huge = pt.broadcast_to(pt.ones(1, pt.int8), (2**31 + 1,))
    with pt.options(index_dtype=pt.int32), pytest.raises(OverflowError, match="too narrow"):
        huge.sum()


def test_debug_strides_gives_odd_pitches(host):
    with pt.options(debug_strides=True):
        x = pt.asarray(host)
        for made in (x, x + x, pt.zeros((4, 6), pt.float32), x.T @ x):
            assert made.strides == (7 * 4, 4)
        assert_same((x + x).reshape(-1), 2 * host.reshape(-1))


def test_sums_are_the_same_from_run_to_run():
    x = pt.asarray(np.random.default_rng(0).standard_normal(10**6, np.float32))
    assert len({x.sum().item() for _ in range(10)}) == 1


def test_operations_on_views_allocate_only_their_result(x):
    def allocations(action):
        before = x.device.memory_stats()["allocations"]
        _held = action()
        return x.device.memory_stats()["allocations"] - before

    assert allocations(lambda: x.T[::-2, None].swapaxes(0, 1)) == 0
    assert allocations(lambda: pt.add(x[:, ::2], x[:, 1::2], out=x[:, ::2])) == 0
    assert allocations(lambda: x.T[::2] * x.view(pt.int32)[:, 0]) == 1
    assert allocations(lambda: x[::-1, 1:].sum(axis=0)) == 1
    assert allocations(lambda: pt.extract_patches(x.T, (2, 2))) == 1
    assert allocations(lambda: pt.nn.im2col(x.T[None], 2, padding=1)) == 1


def test_the_pool_reuses_and_releases_memory(reopened):
    device = reopened()
    x = pt.empty(2**20, pt.uint8, device=device)
    assert device.memory_stats()["active_bytes"] >= 2**20
    address = x.buffer.int_ptr
    del x
    assert device.memory_stats()["active_bytes"] == 0
    assert device.memory_stats()["cached_bytes"] >= 2**20
    assert pt.empty(2**20, pt.uint8, device=device).buffer.int_ptr == address
    device.free_cached()
    assert device.memory_stats()["cached_bytes"] == 0


def test_printing_downloads_only_what_it_shows():
    host = np.arange(40_000).reshape(200, 200)
    x = pt.asarray(host)
    with pt.profile() as profile:
        assert str(x) == str(host)
    assert profile.bytes_to_host < 1000
    assert repr(x[0, :2]) == "Tensor([0, 1], dtype=int64)"


def test_copies_are_independent(host, x):
    for duplicate in (copy.copy(x), copy.deepcopy(x), pt.array(x), x.flatten(), +x):
        duplicate.fill(0)
    assert_same(x, host)
    assert pt.asarray(x) is x


def test_every_public_function_is_documented():
    public = [
        getattr(module, name)
        for module in (pt, pt.linalg, pt.nn, pt.random)
        for name in module.__all__
    ]
    assert [each for each in public if inspect.isfunction(each) and not each.__doc__] == []


def test_large_pads_and_rolls_copy_the_middle_as_a_block(monkeypatch):
    monkeypatch.setattr("portable_tensor._numpy.arrays.remapping._LEAST_PEELED_BYTES", 0)
    host = np.arange(7 * 9, dtype=np.uint8).reshape(7, 9)
    x, widths = pt.asarray(host), ((1, 5), (0, 20))
    for mode in ("constant", "edge", "reflect", "symmetric", "wrap"):
        np.testing.assert_array_equal(pt.pad(x, widths, mode).numpy(), np.pad(host, widths, mode))
    for shifts in ((3, -5), (6, 4), (0, 1)):
        expected = np.roll(host, shifts, (0, 1))
        np.testing.assert_array_equal(pt.roll(x, shifts, (0, 1)).numpy(), expected)


def test_a_subclass_is_refused():
    with pytest.raises(TypeError, match="cannot be subclassed"):
        type("Image", (pt.Tensor,), {})


@pytest.mark.parametrize("dtype", "?HefqD")
def test_bytes_are_swapped_at_every_width(dtype):
    values = (np.arange(15).reshape(5, 3) * 77.7).astype(dtype)
    x = pt.asarray(values)
    x[::2].byteswap(inplace=True)
    values[::2].byteswap(inplace=True)
    assert x.numpy().tobytes() == values.tobytes()
