"""Pickles, NumPy's files, and other ways to the host."""

import base64
import copy
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import portable_tensor as pt

# Never regenerate this: it stands for the files that users have. It is from a device that is gone.
FORMAT_1 = base64.b64decode(
    "gASV4wAAAAAAAACMD3BvcnRhYmxlX3RlbnNvcpSMD19yZXN0b3JlX3RlbnNvcpSTlEsBjBZudW1weS5fY29yZS5t"
    "dWx0aWFycmF5lIwMX3JlY29uc3RydWN0lJOUjAVudW1weZSMB25kYXJyYXmUk5RLAIWUQwFilIeUUpQoSwFLAksD"
    "hpRoBowFZHR5cGWUk5SMAmkylImIh5RSlChLA4wBPJROTk5K/////0r/////SwB0lGKJQwwBAAIAAwAEAAUABgCU"
    "dJRijB1Hb25lIFBsYXRmb3JtfEdvbmUgQ2FyZHwxLjB8MJSHlFKULg=="
)


@pytest.fixture
def host():
    return np.arange(24, dtype=np.float32).reshape(4, 6)


def test_format_1_loads_on_the_current_device(pt_device):
    x = pickle.loads(FORMAT_1)
    assert (x.tolist(), x.dtype, x.device) == ([[1, 2, 3], [4, 5, 6]], np.int16, pt_device)


def released(kind):
    """As release 0.1.0 wrote it, with this machine's device in place of the one that it names."""

    class Unpickler(pickle.Unpickler):
        def find_class(self, module, name):
            found = super().find_class(module, name)
            return (lambda key: found()) if found is pt.device else found

    with (Path(__file__).parents[1] / "stored" / f"{kind}-0.1.0.pickle").open("rb") as file:
        return Unpickler(file).load()


def again(thing):
    stored = pickle.dumps(thing)
    assert b"portable_tensor." not in stored  # no private module
    return pickle.loads(stored)


@pytest.mark.parametrize("then", [lambda thing: thing, again])
def test_every_released_pickle_opens_whole(then):
    tensor, lower = then(released("tensor")), np.array([[1, 0, 0], [2, 3, 0], [4, 5, 6]])
    assert tensor.tolist() == [[1, 2, 3], [4, 5, 6]] and tensor.flags.f_contiguous
    dense = {"lower": lower, "upper": lower.T, "symmetric": np.maximum(lower, lower.T)}
    for kind, expected in dense.items():
        assert then(released(kind)).to_dense().tolist() == expected.tolist()
    assert then(released("device")) is pt.device()
    assert released("svd").S.tolist() == [1, 1]
    rng = then(released("generator"))
    assert rng.random(3, pt.float32).tolist()[::2] == [0.4261457920074463, 0.3629816770553589]
    assert rng.integers(0, 9, 4).tolist() == [2, 4, 2, 5]
    assert rng.normal(size=2, dtype=pt.float32).tolist() == pytest.approx([-0.791352, 0.439047])
    assert rng.spawn(1)[0].integers(0, 99, 3).tolist() == [60, 61, 41]


@pytest.mark.parametrize("version", ["0.1.0", "format-1"])
def test_released_results_open_before_the_package_is_imported(version):
    stored = Path(__file__).parents[1] / "stored" / f"results-{version}.pickle"
    script = """if True:
        import pickle, sys
        unique, counts, inverse, eigh, *others = pickle.load(open(sys.argv[1], "rb"))
        assert unique.indices.tolist() == [1, 0] and counts.counts.tolist() == [2, 2]
        assert inverse.values.tolist() == [1, 2] and len(others) == 5
        assert [round(x, 9) for x in eigh.eigenvalues.tolist()] == [1, 3]
    """
    subprocess.run([sys.executable, "-c", script, stored], check=True)


def test_a_pickle_has_a_version_and_names_no_private_module(host, x):
    restore, (version, values, key) = x.__reduce__()
    assert (restore, version, type(values), type(key)) == (pt._restore_tensor, 1, np.ndarray, str)
    assert b"portable_tensor." not in pickle.dumps(x)
    with pytest.raises(ValueError, match=r"format 2.*upgrade"):
        restore(2, "whatever", "it", "holds")


def test_a_pickle_returns_to_its_device():
    for device in pt.devices():
        assert pickle.loads(pickle.dumps(pt.asarray([1], device=device))).device is device


@pytest.mark.parametrize("protocol", [2, 5])
def test_a_pickle_holds_just_the_view(protocol):
    large = pt.arange(10_000, dtype=pt.int32).reshape(100, 100)
    with pt.options(implicit_download=False):
        stored = pickle.dumps(large[::-50, :2], protocol)
    assert len(stored) < 1000
    assert pickle.loads(stored).tolist() == [[9900, 9901], [4900, 4901]]


def test_order_records_and_identity_survive(x):
    records = pt.asarray(np.array([(1, 2.5)], np.dtype("i1, f4", align=True)))
    for clone in (copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))):
        first, second, fortran, table = clone([x, x, x.T, records])
        assert first is second and not pt.shares_memory(first, x)
        assert fortran.flags.f_contiguous and fortran.tolist() == x.T.tolist()
        assert (table.dtype, table.tolist()) == (records.dtype, [(1, 2.5)])


def test_npy_files_are_numpys(tmp_path, host, x):
    with pt.options(implicit_download=False):
        pt.save(tmp_path / "ours", x.T)
        np.save(tmp_path / "dispatched", x[::-1])
    np.testing.assert_array_equal(np.load(tmp_path / "ours.npy"), host.T, strict=True)
    np.testing.assert_array_equal(np.load(tmp_path / "dispatched.npy"), host[::-1], strict=True)
    np.save(tmp_path / "theirs", host.T.astype(">f4"))
    for mode in (None, "r"):
        loaded = pt.load(tmp_path / "theirs.npy", mode, device=pt.devices()[-1])
        np.testing.assert_array_equal(loaded.numpy(), host.T, strict=True)
        assert loaded.device is pt.devices()[-1]


@pytest.mark.parametrize("save", [pt.savez, pt.savez_compressed, np.savez])
def test_an_archive_uploads_only_what_is_asked_for(save, tmp_path, host, x):
    save(tmp_path / "all.npz", x, row=x[1], labels=np.arange(3))
    with np.load(tmp_path / "all.npz") as theirs:
        assert theirs["arr_0"].tolist() == host.tolist()
    with pt.profile() as profile, pt.load(tmp_path / "all.npz") as archive:
        assert sorted(archive) == ["arr_0", "labels", "row"] and "labels" in archive
        assert archive["row"].tolist() == host[1].tolist()
    assert profile.bytes_to_device == host[1].nbytes


def test_load_refuses_pickles_and_writable_maps(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}]))
    with pytest.raises(ValueError, match="allow_pickle"):
        pt.load(tmp_path / "objects.npy", allow_pickle=True)
    with pytest.raises(ValueError, match="mmap_mode"):
        pt.load(tmp_path / "objects.npy", "r+")


def test_cupys_names(host, x):
    assert pt.asnumpy(x.T).flags.c_contiguous and pt.asnumpy(x.T, order="A").flags.f_contiguous
    assert pt.asnumpy(x).tolist() == host.tolist() and pt.asnumpy(host) is host
    assert pt.get_array_module(host, x) is pt and pt.get_array_module(host, 1) is np


@pytest.mark.parametrize("shape", [(10**6,), (2000, 3), (8, 300, 7), (1001, 1)])
def test_repr_downloads_only_the_edges(shape):
    host = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    x = pt.asarray(host)[::-1]
    with pt.profile() as profile, pt.options(implicit_download=False):
        text = repr(x)
    assert np.array2string(host[::-1], separator=", ", prefix="Tensor(") in text
    assert f"shape={shape}" in text
    assert profile.bytes_to_host <= 6 ** len(shape) * 4


def test_repr_of_a_huge_broadcast_allocates_only_what_it_shows():
    x = pt.broadcast_to(pt.asarray(7, pt.int8), (2**20, 2**20, 2**20))
    assert "[7, 7, 7, ..., 7, 7, 7]" in repr(x)
