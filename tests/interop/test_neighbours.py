"""Other libraries' containers keep their meaning, and other libraries read tensors rightly."""

import collections
import io
import pickle

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.figure import Figure

import portable_tensor as pt

GAPPED = {
    "series": pd.Series([1.0, None, 3.0]),
    "nullable": pd.Series([1, None, 3], dtype="Int64"),
    "frame": pd.DataFrame({"a": [1.0, None, 3.0]}),
    "xarray": xr.DataArray([1.0, np.nan, 3.0]),
}
SKIPPING = "sum prod mean var std min max argmin argmax any all cumsum cumprod"


@pytest.mark.parametrize("kind", GAPPED)
def test_missing_values_are_refused_where_numpy_would_skip_them(kind):
    values = GAPPED[kind]
    for name in SKIPPING.split():
        with pytest.raises(TypeError, match=r"missing values.*dropna"):
            getattr(pt, name)(values)
    assert pt.nanmean(values).item() == pt.mean(values.fillna(2)).item() == 2
    assert pt.isnan(values).ravel().tolist() == [False, True, False]
    assert pt.isnan(pt.mean(pt.asarray(values)))


def test_labelled_operands_must_be_aligned():
    series = pd.Series([1.0, 2.0], index=["a", "b"])
    grid = xr.DataArray(np.eye(2), {"x": [0, 1]}, ("x", "y"))
    for first, second in [
        (series, series[::-1]),
        (pd.DataFrame(np.eye(2)), pd.DataFrame(np.eye(2), columns=[1, 0])),
        (grid, grid.T),
        (grid, grid[::-1]),
        (grid, grid[:, 0]),
    ]:
        with pytest.raises(TypeError, match="align them"):
            pt.add(first, second)
    for first, second in [(series, series * 2), (grid, grid[0]), (series[::-1], np.arange(2.0))]:
        assert pt.add(first, second).tolist() == np.asarray(np.add(first, second)).tolist()


def test_masks_and_units_are_not_dropped_inside_other_containers():
    masked = np.ma.array([1.0, 2.0], mask=[False, True])

    class Variable:  # as in netCDF4
        def __array__(self, dtype=None, copy=None):
            return masked

    class Quantity:  # as in Pint
        units = __array_ufunc__ = None

        def __array__(self, dtype=None, copy=None):
            return np.ones(2)

    for value in (Variable(), [[masked]], Quantity(), [Quantity()]):
        with pytest.raises(TypeError, match=r"mask|arithmetic of its own"):
            pt.sum(value)


def test_matplotlib_takes_columns_as_data_sets():
    x, axes = pt.asarray(np.random.default_rng(0).random((50, 3))), Figure().subplots()
    assert len(axes.boxplot(x)["boxes"]) == len(axes.violinplot(x)["bodies"]) == 3
    assert axes.hist(x)[0].tolist() == axes.hist(x.numpy())[0].tolist()
    with pt.options(implicit_download=False), pytest.raises(TypeError, match="to the host"):
        axes.hist(x)


def test_scalars_serve_as_keys_and_counts():
    x = pt.asarray([0, 1, 1])
    assert pd.Series([5, 1]).isin(x).tolist() == [False, True]
    assert collections.Counter(x)[1] == 2
    assert {2: "two"}[x.sum()] == "two"
    assert [7] * x.sum() == x.sum() * [7] == [7, 7]
    assert (x * [7]).tolist() == [0, 7, 7]
    for array in (x, x[0, ...]):
        with pytest.raises(TypeError, match="unhashable"):
            hash(array)


def test_a_pickle_opens_without_its_device():
    key = pt.device().found.key.encode()
    stored = pickle.dumps(
        {"on": pt.device(), "x": pt.asarray([1]), "rng": pt.random.default_rng(0)}
    )
    assert key in stored
    opened = pickle.loads(stored.replace(key, b"X" + key[1:]))
    assert opened["on"] is opened["x"].device is opened["rng"].device is pt.device()
    with pytest.raises(pt.DeviceError):
        pt.device("nonesuch|either")


@pytest.mark.parametrize(
    ("name", "text", "keywords"),
    [
        ("loadtxt", "a b\nc d", {"dtype": str}),
        ("loadtxt", "2024-01-31\n2024-02-01", {"dtype": "datetime64[D]"}),
        ("loadtxt", "a 1\nb 2", {"dtype": "U1, f4"}),
        ("genfromtxt", "name size\na 1\nb 2", {"dtype": None, "names": True}),
        ("genfromtxt", "1,\n2,3", {"delimiter": ",", "usemask": True}),
    ],
)
def test_what_no_tensor_holds_is_read_as_numpy_reads_it(name, text, keywords):
    result, expected = (getattr(xp, name)(io.StringIO(text), **keywords) for xp in (pt, np))
    assert (type(result), result.tolist()) == (type(expected), expected.tolist())


def test_columns_and_records_of_text_stay_on_the_host(tmp_path):
    names, sizes = pt.loadtxt(io.StringIO("a 1\nb 2"), "U1, f4", unpack=True)
    assert (type(names), type(sizes), sizes.tolist()) == (np.ndarray, pt.Tensor, [1, 2])
    np.save(tmp_path / "records.npy", np.array([("a", 1)], "U1, f4"))
    assert pt.load(tmp_path / "records.npy")["f0"].tolist() == ["a"]
    assert pt.fromiter("ab", "U1").tolist() == ["a", "b"]
