import importlib
import os
import subprocess
import sys

import hypothesis
import pytest

import portable_tensor as pt
from portable_tensor._custom.recordings import Recordings
from portable_tensor._numpy.map.ufunc import Binary, Unary
from portable_tensor._runtime.devices import config as configuration

# SciPy reads this once, when it is first imported. scikit-learn's dispatch needs it too.
os.environ["SCIPY_ARRAY_API"] = "1"

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


def take_back_cupy_rules():
    """Import CuPy's namespace, undo what it does to our classes, and list those changes."""
    before = {owner: dict(vars(owner)) for owner in (pt.Tensor, pt.Device, Unary, Binary)}
    importlib.import_module("portable_tensor.cupy")
    changes = [
        (owner, name, value)
        for owner, old in before.items()
        for name, value in vars(owner).items()
        if old.get(name) is not value
    ]
    for owner, name, _ in changes:
        if name in before[owner]:
            setattr(owner, name, before[owner][name])
        else:
            delattr(owner, name)
    return changes


CUPY_RULES = take_back_cupy_rules()


@pytest.fixture(autouse=True)
def cupy_rules(request, monkeypatch):
    """Only CuPy's tests get its rules, so all others see what a program without it sees."""
    for change in CUPY_RULES if request.path.parent.name == "cupy_namespace" else ():
        monkeypatch.setattr(*change, raising=False)


@pytest.fixture(autouse=True)
def strict_jit(request, monkeypatch):
    """`pt.jit` replays even tiny functions. Tests that make its warning an error also get that."""
    marks = request.node.iter_markers("filterwarnings")
    monkeypatch.setattr(Recordings, "replays_all", True)
    monkeypatch.setattr(Recordings, "warns_always", any("error:pt.jit" in x.args for x in marks))


@pytest.fixture
def python(tmp_path):
    """Runs a fresh interpreter outside the checkout, with extra environment variables."""

    def run(*arguments, status=0, **variables):
        environment = os.environ | {name: str(value) for name, value in variables.items()}
        result = subprocess.run(
            [sys.executable, *arguments],
            env=environment,
            cwd=tmp_path,
            capture_output=True,
            text=True,
            encoding=environment.get("PYTHONIOENCODING"),
            timeout=280,
        )
        assert result.returncode == status, result.stdout + result.stderr
        return result

    return run


@pytest.fixture
def command(python):
    """Runs `portable-tensor`."""
    return lambda *arguments, **keywords: python("-m", "portable_tensor", *arguments, **keywords)


@pytest.fixture
def config(tmp_path):
    """Writes a user's devices.toml, and gives its path."""

    def write(text):
        path = tmp_path / "devices.toml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return write


@pytest.fixture
def reopened(config, monkeypatch):
    """Opens the default device anew, with no plans or kernels, under a user's devices.toml."""
    found = pt.device().found

    def reopen(text=""):
        with monkeypatch.context() as patch:
            patch.setenv("PORTABLE_TENSOR_CONFIG", str(config(text)))
            patch.setattr(configuration, "load", configuration.load.__wrapped__)
            return pt.Device(found)

    return reopen


@pytest.fixture
def x(host):
    """The test module's `host` array, on the device."""
    return pt.asarray(host)
