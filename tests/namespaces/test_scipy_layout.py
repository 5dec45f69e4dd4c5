"""`pt.scipy` has SciPy's layout, needs no SciPy, and says what to do about the names it lacks."""

import pytest

import portable_tensor as pt


def test_it_loads_on_first_use_and_without_scipy(python):
    program = """
import sys
sys.modules["scipy"] = None
import portable_tensor as pt
assert "portable_tensor.scipy" not in sys.modules
from portable_tensor.scipy.sparse.linalg import cg
assert cg is pt.sparse.linalg.cg and pt.scipy.ndimage is pt.ndimage
assert "scipy" not in pt.__all__
"""
    python("-c", program)


def test_the_large_namespaces_load_on_first_use(python):
    program = """
import sys
import portable_tensor as pt
names = {"ndimage", "signal", "sparse"}
assert not {f"portable_tensor.{name}" for name in names} & sys.modules.keys()
assert names <= {*dir(pt)} and names <= {*pt.__all__}
assert pt._restore_sparse is pt.sparse._formats._restore_sparse
import portable_tensor.signal
for namespace in (pt.ndimage, pt.signal, pt.sparse):
    try:
        namespace.unheard_of
    except AttributeError as error:
        print("has no device form" in str(error))
"""
    assert python("-c", program).stdout.split() == ["True"] * 3


@pytest.mark.parametrize(
    ("statement", "error"),
    [
        ("pt.scipy.optimize", AttributeError),
        ("pt.scipy.sparse.linalg.splu", AttributeError),
        ("from portable_tensor.scipy import optimize", ImportError),
        ("from portable_tensor.scipy.sparse.linalg import splu", ImportError),
        ("from portable_tensor.scipy.optimize import minimize", ModuleNotFoundError),
        ("import portable_tensor.scipy.sparse.csgraph", ModuleNotFoundError),
    ],
)
def test_a_missing_name_gives_the_way_out(statement, error):
    with pytest.raises(error, match=r"`scipy\.[a-z.]+`.* has no device form.*x\.numpy\(\)"):
        exec(statement, {"pt": pt})
