"""`portable-tensor bench --all`: what it covers, checks and reports. No time is judged."""

import inspect
import json
import pkgutil
import re
import sys
import types

import pytest
import write_coverage as coverage

import portable_tensor as pt
from portable_tensor._tools.bench import every_call, peers, results
from portable_tensor._tools.bench.results import Peer, Result
from portable_tensor._tools.bench.statements import STATEMENTS
from portable_tensor._tools.cli.main import main

NOT_TIMED = {
    "They give a view, their operand, or memory that is not written": """
        array_split ascontiguousarray atleast_1d atleast_2d atleast_3d boundary broadcast_arrays
        broadcast_to diagonal dsplit empty empty_like expand_dims flip fliplr flipud hsplit imag
        ix_ lib.stride_tricks.as_strided lib.stride_tricks.sliding_window_view linalg.diagonal
        linalg.matrix_transpose matrix_transpose moveaxis permute_dims
        polynomial.polyutils.as_series polynomial.polyutils.trimcoef
        polynomial.polyutils.trimseq ravel real require reshape rollaxis rot90
        sliding_window_view sparse.linalg.aslinearoperator split squeeze swapaxes stop_gradient
        transpose unstack vsplit Tensor.diagonal Tensor.getfield Tensor.ravel Tensor.reshape
        Tensor.squeeze Tensor.swapaxes Tensor.transpose Tensor.view""",
    "They move data, or turn it into text": """
        array2string array_repr array_str asnumpy from_buffer from_dlpack frombuffer fromfile
        fromiter fromstring genfromtxt load loadtxt save savetxt savez savez_compressed
        random.bytes random.Generator.bytes Tensor.copy_from Tensor.dump Tensor.dumps Tensor.get
        Tensor.item Tensor.numpy Tensor.reset Tensor.resize Tensor.set Tensor.setfield
        Tensor.to_device Tensor.to_numpy Tensor.to_pyopencl Tensor.tobytes Tensor.tofile
        Tensor.tolist""",
    "They are about settings, shapes or dtypes": """
        base_repr binary_repr broadcast_shapes can_cast common_type device devices einsum_path
        errstate finfo format_float_positional format_float_scientific get_array_module
        get_printoptions geterr iinfo iscomplexobj isdtype isfortran isrealobj isscalar
        issubdtype iterable may_share_memory min_scalar_type mintypecode ndim options
        printoptions profile promote_types random.Generator.spawn random.default_rng
        random.get_random_state random.get_state random.seed random.set_random_state
        random.set_state result_type scipy.fft.next_fast_len scipy.fft.prev_fast_len
        set_default_device set_printoptions seterr shape shares_memory show_config size
        sparse.issparse sparse.isspmatrix sparse.isspmatrix_coo sparse.isspmatrix_csc
        sparse.isspmatrix_csr Tensor.setflags""",
    "They build small tables on the host": """
        ndimage.generate_binary_structure ndimage.iterate_structure scipy.linalg.invhilbert
        scipy.linalg.invpascal scipy.linalg.pascal signal.get_window""",
    "They run the user's function": """
        checkpoint custom_vjp explain for_each fuse grad jit value_and_grad vjp""",
    "They pass their work to a function that is timed": """
        diag_indices_from tril_indices_from triu_indices_from random.random_integers
        scipy.fft.fftfreq scipy.fft.rfftfreq Tensor.partition Tensor.sort""",
    "The sweep's table or this one calls them under another name": """
        linalg.lstsq put_along_axis Tensor.choose""",
}


def test_every_public_function_is_timed_or_has_a_reason_not_to_be():
    texts = " ".join(f"{text} xp.{statement.function}" for text, statement in STATEMENTS.items())
    # A generator's method stands for the legacy function too, and a matrix's for a tensor's.
    texts = " ".join(re.sub(r"\bg\.", f"xp.random.{x}", texts) for x in ("", "Generator."))
    texts = re.sub(r"\b[mc]\.", "xp.Tensor.", texts)
    texts = re.sub(r"\bsp\.", "xp.scipy.", texts)
    timed = list(map(_resolved, set(re.findall(r"xp\.([\w.]+)", texts))))
    excused = {name for names in NOT_TIMED.values() for name in names.split()}
    missing = {
        path
        for title, names in coverage.our_names().items()
        for name in names
        if callable(function := _resolved(path := f"{title}.{name}".removeprefix("pt.")))
        and not (inspect.isclass(function) or function in timed or title == "pt.testing")
    }
    advice = (
        "add a row to `_tools/sweep/calls.py` or `_tools/bench/statements.py`, or a reason here"
    )
    assert sorted(missing - excused) == [], advice


def _resolved(path):
    try:
        return pkgutil.resolve_name(f"portable_tensor.{path}")
    except (AttributeError, ValueError):
        return None


def test_a_few_calls_are_checked_timed_and_ranked(capsys):
    only = ["--only", "cumsum,m,axis=0", "--only", "g.poisson", "--only", "S @ u"]
    assert main(["bench", "--all", "--size", "2000", "--seed", "3", "--json", *only]) == 0
    printed = capsys.readouterr()
    *rows, mean = json.loads(printed.out)["devices"][0]["results"]
    ratios = [peer["ratio"] for row in rows for peer in row["peers"].values()]
    assert len(ratios) == 4 and ratios == sorted(ratios)  # nancumsum too
    assert mean["name"].startswith("2000: mean of 4,")
    assert all(row["name"] in printed.err for row in rows)


@pytest.mark.parametrize(
    ("text", "owner", "name", "wrong"),
    [
        ("exp,m", pt, "exp", lambda x: pt.expm1(x) + 1.01),
        ("g.permutation(n)", pt.random.Generator, "permutation", lambda _, n: pt.arange(n) // 2),
        ("linalg.qr,D", pt.linalg, "qr", lambda x: (x, x)),
    ],
)
def test_a_wrong_result_is_reported_and_not_timed(monkeypatch, text, owner, name, wrong):
    monkeypatch.setattr(every_call, "_DRAWS", 0)
    assert every_call.timed(text, 1024, 0).verdict == "right"
    monkeypatch.setattr(owner, name, wrong)
    result = every_call.timed(text, 1024, 0)
    assert (result.verdict, result.seconds, result.peers) == ("WRONG", None, {})


def test_the_seed_draws_every_form_and_dtype():
    drawn = [every_call._operands("sum", "m", [seed, 0], 10_000)[0] for seed in range(60)]
    assert {x.dtype.kind for x in drawn} == set("bifc")
    assert {(x.ndim, x.flags.c_contiguous) for x in drawn} == {(2, True), (2, False), (3, True)}
    assert {(101, 101), (100, 100), (2500, 4)} < {x.shape for x in drawn}


def test_wrong_results_come_first_and_means_last():
    rows = [Result(f"9: {x}", correct=True, peers={"A": Peer(x)}) for x in (8, 0.25, 0.5)]
    names = [row.name for row in results.worst_first([*rows, Result("9: wrong")])]
    assert names[:4] == ["9: wrong", "9: 0.25", "9: 0.5", "9: 8"]
    assert names[4:] == ["9: mean of 3, 2 under 0.9×, 1 under 0.5×"]
    assert results.worst_first(rows)[-1].peers["A"].ratio == pytest.approx(1)


def test_our_stand_in_for_cupy_is_no_peer(monkeypatch):
    card = types.SimpleNamespace(platform="NVIDIA CUDA")
    monkeypatch.setattr(pt, "device", lambda: card)
    monkeypatch.setitem(sys.modules, "cupy", types.ModuleType("portable_tensor.cupy"))
    assert peers.cupy() is None
