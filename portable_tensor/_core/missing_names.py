"""Says what to do about a name of NumPy, SciPy or CuPy that we lack."""

import dis
import functools
import importlib
import re
import sys
from typing import Any

# Each public namespace, and the modules whose names it follows.
FOLLOWED = {
    "portable_tensor": ("numpy",),
    "portable_tensor.fft": ("numpy.fft", "scipy.fft"),
    "portable_tensor.lib.stride_tricks": ("numpy.lib.stride_tricks",),
    "portable_tensor.linalg": ("numpy.linalg",),
    "portable_tensor.ndimage": ("scipy.ndimage",),
    "portable_tensor.polynomial": ("numpy.polynomial",),
    "portable_tensor.polynomial.polynomial": ("numpy.polynomial.polynomial",),
    "portable_tensor.polynomial.polyutils": ("numpy.polynomial.polyutils",),
    "portable_tensor.random": ("numpy.random",),
    "portable_tensor.scipy": ("scipy",),
    "portable_tensor.scipy.fft": ("scipy.fft",),
    "portable_tensor.scipy.interpolate": ("scipy.interpolate",),
    "portable_tensor.scipy.linalg": ("scipy.linalg",),
    "portable_tensor.scipy.spatial": ("scipy.spatial",),
    "portable_tensor.scipy.spatial.distance": ("scipy.spatial.distance",),
    "portable_tensor.signal": ("scipy.signal",),
    "portable_tensor.sparse": ("scipy.sparse",),
    "portable_tensor.sparse.linalg": ("scipy.sparse.linalg",),
    "portable_tensor.special": ("scipy.special",),
    "portable_tensor.testing": ("numpy.testing",),
}
_CUPYS = re.compile(r"cuda|(Elementwise|Reduction|Raw)Kernel|RawModule|memoize|get_default_.*pool")
_WAY_OUT = (
    "has no device form. Use it on the host, with `x.numpy()` for each tensor, and upload results "
    "with `pt.asarray`"
)


def _advice(originals: tuple[str, ...], name: str) -> str:
    for followed in () if name.startswith("_") else originals:
        # Libraries probe with `hasattr`, which must not import SciPy.
        if not (followed.startswith("numpy") or followed in sys.modules):
            return f": if there is a `{followed}.{name}`, it {_WAY_OUT}"
        if name in dir(importlib.import_module(followed)):
            return f": `{followed}.{name}` {_WAY_OUT}"
    return ""


def _replacement(namespace: str, name: str) -> str:
    """Advice for a name whose job the package does under another name."""
    if namespace == "portable_tensor" and _CUPYS.fullmatch(name):
        return ": that is CuPy's, so take it from `portable_tensor.cupy`"
    inner = namespace.replace("portable_tensor", "portable_tensor.scipy", 1)
    if name.startswith("_") or inner not in FOLLOWED:
        return ""
    if namespace == "portable_tensor":  # probing with `hasattr` should not import `pt.scipy`
        is_there = f"{inner}.{name}" in FOLLOWED
    else:
        is_there = name in vars(importlib.import_module(inner))
    return f": that is SciPy's, so use `{inner}.{name}`" if is_there else ""


def _load_or_refuse(namespace: str, name: str) -> Any:
    if f"{namespace}.{name}" in FOLLOWED:  # The large namespaces are imported on first use.
        return importlib.import_module(f"{namespace}.{name}")
    if (namespace, name) == ("portable_tensor", "_restore_sparse"):  # Pickles name it.
        return getattr(importlib.import_module("portable_tensor.sparse._formats"), name)
    advice = _replacement(namespace, name) or _advice(FOLLOWED[namespace], name)
    caller = sys._getframe(1)
    # `from module import name` would replace an AttributeError with an error that has no advice.
    if advice and dis.opname[caller.f_code.co_code[caller.f_lasti]] == "IMPORT_FROM":
        raise ImportError(f"cannot import name {name!r} from {namespace!r}{advice}", name=namespace)
    raise AttributeError(f"module {namespace!r} has no attribute {name!r}{advice}")


def explain_missing_names() -> None:
    """Call this after importing namespaces. It takes effect in all that have been imported."""
    for namespace in FOLLOWED.keys() & sys.modules.keys():
        vars(sys.modules[namespace])["__getattr__"] = functools.partial(_load_or_refuse, namespace)


def defined_names(module: dict[str, Any]) -> list[str]:
    """An `__all__` from a module's globals: the public names that it did not import."""
    own = (name for name, x in module.items() if getattr(x, "__module__", "") == module["__name__"])
    return sorted(name for name in own if not name.startswith("_"))


class MissingScipyModules:
    """The last finder of imports. It adds the advice to `import portable_tensor.scipy.optimize`."""

    @staticmethod
    def find_spec(fullname: str, path: object = None, target: object = None) -> None:
        if fullname.startswith("portable_tensor.scipy."):
            package, _, name = fullname.removeprefix("portable_tensor.").rpartition(".")
            message = f"No module named {fullname!r}{_advice((package,), name)}"
            raise ModuleNotFoundError(message, name=fullname)
