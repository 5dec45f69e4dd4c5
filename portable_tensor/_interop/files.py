"""Takes tensors to the host, and to and from files, bytes and text. NumPy parses and formats."""

import os
from collections.abc import Callable, Iterator, Mapping
from typing import IO, Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from .._core import DType, dtypes, implied_dtype, variants
from .._core.files import replacing, write_whole
from .._core.host_arrays import has_masked_values, host_array
from .._numpy.arrays.creation import asarray
from .._numpy.base import Tensor
from .._numpy.base.transfers import upload
from .._runtime import selection
from .._runtime.device import Device
from .._runtime.selection import DeviceSpec

__all__ = ["array2string", "array_repr", "array_str", "asnumpy", "format_float_positional"]
__all__ += ["format_float_scientific", "frombuffer", "fromfile", "fromiter", "fromstring"]
__all__ += ["genfromtxt", "load", "loadtxt", "save", "savetxt", "savez", "savez_compressed"]

File: TypeAlias = str | os.PathLike[str] | IO[bytes]

# NumPy's own limit would refuse a structured dtype of a few hundred fields, which it does save.
_MOST_HEADER_BYTES = 2**20


def asnumpy(x: Any, /, *, order: Any = "C", out: NDArray[Any] | None = None) -> NDArray[Any]:
    """Return a tensor, or anything else that NumPy takes, as a NumPy array in `order`.

    As in CuPy, the order is "C", "F", or "A" for that of `x`. `out` keeps its own.
    """
    if isinstance(x, Tensor):
        return asarray(x, order=order).numpy() if out is None else x.numpy(out)
    if out is None:
        return np.asarray(x, order=order)
    np.copyto(out, x, "no")
    return out


class _Download:
    """NumPy converts the members of an archive one at a time, so the host holds only one."""

    def __init__(self, x: Tensor) -> None:
        self._x = x

    def __array__(self, dtype: None = None, copy: None = None) -> NDArray[Any]:
        return self._x.numpy()


def _storable(x: Any) -> Any:
    """Checked before the file is touched."""
    if isinstance(x, Tensor):
        return _Download(x)
    if (array := host_array(x)).dtype.hasobject:
        raise TypeError(
            f"a {type(x).__name__} of this kind could be saved only as a pickle, which `load` "
            "never opens: save arrays, such as a packed matrix's `.data`, or use `pickle`"
        )
    return array


def _write(write: Callable[..., None], suffix: str, file: File, arrays: Any, named: Any) -> None:
    if not isinstance(named.pop("allow_pickle", False), bool):
        raise ValueError("NumPy keeps the name `allow_pickle` for itself: choose another")
    arrays, named = list(map(_storable, arrays)), {key: _storable(x) for key, x in named.items()}
    if isinstance(file, str | os.PathLike):
        file = os.fspath(file).removesuffix(suffix) + suffix
    write_whole(file, lambda opened: write(opened, *arrays, **named))


def save(file: File, arr: Any, allow_pickle: bool = False) -> None:
    """Write a tensor to a `.npy` file, as `numpy.save` does. A failure leaves the old file whole.

    Nothing is pickled, whatever `allow_pickle` says, since `load` would not open it.
    """
    _write(np.save, ".npy", file, [arr], {})


def savez(file: File, *arrays: Any, **named: Any) -> None:
    """Write tensors to a `.npz` archive, under their keywords or as `arr_0`, `arr_1` and so on.

    A failure leaves the old file whole.
    """
    _write(np.savez, ".npz", file, arrays, named)


def savez_compressed(file: File, *arrays: Any, **named: Any) -> None:
    """Write tensors to a compressed `.npz` archive: see `savez`."""
    _write(np.savez_compressed, ".npz", file, arrays, named)


def _is_numeric(dtype: DType) -> bool:
    """Whether a tensor can hold `dtype`, and every field of it."""
    try:
        dtypes.normalise(dtype)
    except TypeError:
        return False
    return all(_is_numeric(dtype[name].base) for name in dtype.names or ())


def _fits_a_tensor(stored: NDArray[Any]) -> bool:
    """What is read from a file stays a NumPy array if it has text, dates or masked values."""
    return _is_numeric(stored.dtype) and not has_masked_values(stored)


def _loaded(stored: NDArray[Any], device: Device) -> Any:
    return upload(stored, device) if _fits_a_tensor(stored) else stored


class Archive(Mapping[str, Tensor]):
    """An open `.npz` file, which reads and uploads a member each time that it is asked for."""

    def __init__(self, stored: Any, device: Device) -> None:
        self._stored, self._device = stored, device
        self.files: list[str] = stored.files

    def __getitem__(self, name: str) -> Tensor:
        return _loaded(self._stored[name], self._device)

    def __contains__(self, name: object) -> bool:
        return name in self._stored

    def __iter__(self) -> Iterator[str]:
        return iter(self.files)

    def __len__(self) -> int:
        return len(self.files)

    def close(self) -> None:
        """Close the file."""
        self._stored.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()


def load(
    file: File, mmap_mode: Any = None, allow_pickle: bool = False, *, device: DeviceSpec = None
) -> Any:
    """Read a `.npy` file as a tensor, or open a `.npz` archive as a mapping from names to tensors.

    An archive reads each member when it is asked for: close it, or use it in a `with` block. With
    `mmap_mode="r"`, a `.npy` file is uploaded straight from the disk. Nothing is ever unpickled,
    whatever `allow_pickle` says. Text and dates, which no tensor can hold, come back as NumPy
    arrays.
    """
    if mmap_mode not in (None, "r"):
        raise ValueError(f"a tensor is a copy, so mmap_mode must be None or 'r', not {mmap_mode!r}")
    target = selection.device(device)
    stored = np.load(file, mmap_mode, allow_pickle=False, max_header_size=_MOST_HEADER_BYTES)
    return _loaded(stored, target) if isinstance(stored, np.ndarray) else Archive(stored, target)


def _named_after(theirs: Callable[..., Any], ours: Callable[..., Any], summary: str) -> Any:
    doc = f"Return {summary}, from the same arguments.".format(f"`numpy.{theirs.__name__}`")
    return variants.named(ours, theirs.__name__, doc)


def _uploading(read: Callable[..., Any]) -> Callable[..., Any]:
    def function(*arguments: Any, device: DeviceSpec = None, **keywords: Any) -> Any:
        target = selection.device(device)
        asked = arguments[1] if len(arguments) > 1 else keywords.get("dtype")

        def uploaded(values: Any) -> Any:
            if not _fits_a_tensor(values):
                return values
            if asked is None or asked is float:  # nobody chose float64, so it may narrow
                values = np.asarray(values, implied_dtype(dtypes.normalise(values.dtype)))
            return upload(host_array(values), target)

        found = read(*arguments, **keywords)
        return list(map(uploaded, found)) if isinstance(found, list) else uploaded(found)

    return _named_after(read, function, "a copy on `device` of the numbers that {} reads")


def _on_host(x: Any) -> Any:
    return x.numpy() if isinstance(x, Tensor) else x


def _downloading(write: Callable[..., str]) -> Callable[..., str]:
    def function(x: Any, /, *arguments: Any, **keywords: Any) -> str:
        return write(_on_host(x), *arguments, **keywords)

    return _named_after(write, function, "the text that {} gives for the downloaded `x`")


frombuffer = _uploading(np.frombuffer)
fromfile = _uploading(np.fromfile)
fromiter = _uploading(np.fromiter)
fromstring = _uploading(np.fromstring)
genfromtxt = _uploading(np.genfromtxt)
loadtxt = _uploading(np.loadtxt)

array2string = _downloading(np.array2string)
array_repr = _downloading(np.array_repr)
array_str = _downloading(np.array_str)
format_float_positional = _downloading(np.format_float_positional)
format_float_scientific = _downloading(np.format_float_scientific)


def savetxt(fname: Any, X: Any, *arguments: Any, **keywords: Any) -> None:
    """Write a vector or a matrix as `numpy.savetxt` does. A failure leaves the old file whole."""
    values = host_array(_on_host(X))
    if not isinstance(fname, str | os.PathLike):
        np.savetxt(fname, values, *arguments, **keywords)
        return
    with replacing(fname) as draft:
        np.savetxt(draft, values, *arguments, **keywords)
