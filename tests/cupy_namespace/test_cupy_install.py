"""The ways to make `import cupy` give ours. Each needs a process of its own."""

PROGRAM = """
import importlib.util, multiprocessing, subprocess, sys
from cupyx.scipy.sparse.linalg import cg
import cupy, neighbour

def work(n):
    return int(cupy.arange(n).sum())

if __name__ == "__main__":
    assert cupy.get_array_module(cupy.ones(1)) is cupy and cupy.__name__ == "cupy"
    assert importlib.util.find_spec("cupy") and not importlib.util.find_spec("cupy.cuda.nccl")
    assert not cupy.cuda.nccl.available
    for absent in ("from cupy import cudnn", "import cupy.cuda.nccl", "import cupyx.cutensor"):
        try:
            exec(absent)
        except ImportError:
            continue
        raise AssertionError(absent)
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        print(sys.argv[1:], pool.map(work, [4]))
    subprocess.run([sys.executable, "-c", "import cupyx.scipy.fft, cupy.cuda.runtime"], check=True)
    sys.exit(3)
"""

BYSTANDERS = """
import portable_tensor.cupy
portable_tensor.cupy.load_ipython_extension(None)
import cupy as cp, dask.array as da, numpy as np, scipy.ndimage, scipy.special, sklearn, xarray
from sklearn.preprocessing import MinMaxScaler

for xp in (np, cp):
    x = xp.arange(6.0).reshape(3, 2)
    with sklearn.config_context(array_api_dispatch=True):
        scaled = MinMaxScaler().fit_transform(x)
    results = [
        scaled,
        (da.from_array(x, chunks=2, asarray=False) + 1).sum(axis=0).compute(),
        xarray.DataArray(x).mean("dim_0").data,
        scipy.special.logsumexp(x, axis=0),
        scipy.ndimage.uniform_filter(x, 2),
    ]
    assert all(isinstance(each, xp.ndarray) for each in results), results
    print([round(float(each.sum()), 6) for each in results])
"""


def test_a_script_and_its_workers(python, tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder/neighbour.py").touch()
    (tmp_path / "folder/program.py").write_text(PROGRAM)
    result = python("-m", "portable_tensor.cupy", "folder/program.py", "-m", "x", status=3)
    assert result.stdout == "['-m', 'x'] [6]\n"


def test_a_module_and_bad_arguments(python, tmp_path):
    (tmp_path / "program.py").write_text("import cupy, sys; print(__name__, sys.argv[1])")
    assert python("-m", "portable_tensor.cupy", "-m", "program", "a").stdout == "__main__ a\n"
    assert "usage" in python("-m", "portable_tensor.cupy", status=1).stderr
    assert "no script" in python("-m", "portable_tensor.cupy", "absent.py", status=1).stderr


def test_only_install_touches_the_name_and_it_replaces_no_imported_cupy(python, tmp_path):
    (tmp_path / "cupy.py").write_text("ndarray = 'theirs'")
    program = """
import sys, portable_tensor
assert "portable_tensor.cupy" not in sys.modules
import portable_tensor.cupy, cupy
print(cupy.ndarray)
portable_tensor.cupy.install()
"""
    result = python("-c", program, status=1)
    assert result.stdout == "theirs\n" and "imported already" in result.stderr


def test_libraries_that_probe_for_cupy_go_on_working(python):
    on_host, on_device = python("-c", BYSTANDERS).stdout.splitlines()
    assert on_host == on_device
