"""The translation of kernels for devices without float64 or without exact division."""

import re

import numpy as np
import pytest

import portable_tensor as pt
from portable_tensor._runtime.programs import compiler
from portable_tensor._runtime.programs.emulation import translation
from portable_tensor._tools.sweep.catalogue import cases_for, run_case
from portable_tensor._tools.sweep.families.rounding import hard_floats

WITHOUT_FLOAT64 = "[[device]]\nlimits.float64 = false\n"
ROUGH = "[[device]]\nlimits.rounded_division = false\nquirks.rough_division = true\n"


@pytest.fixture
def sources(monkeypatch):
    """What is sent to the driver."""
    sent, build = [], compiler.Compiler._build

    def noting(self, source, *arguments):
        sent.append(source)
        return build(self, source, *arguments)

    monkeypatch.setattr(compiler.Compiler, "_build", noting)
    return sent


def run(body, x, preamble="", columns=1):
    kernel = pt.Kernel("trial", ["y", "x"], body, outputs=["y"], preamble=preamble)
    y = pt.zeros((len(x), columns), x.dtype)
    kernel(y, pt.asarray(x), size=len(x))
    return y.numpy()


def test_no_double_reaches_the_driver_and_floats_pull_in_nothing(reopened, sources):
    with reopened(WITHOUT_FLOAT64):
        x = np.float32([1, 2, 3])
        np.testing.assert_array_equal(pt.asarray(x) / 7, x / 7)
        assert sources
        assert not any("f64_" in source for source in sources)
        x = x.astype(float)
        np.testing.assert_array_equal(pt.asarray(x) / 7, x / 7)
    assert "f64_divide" in sources[-1]
    assert "f64_sqrt" not in sources[-1]
    assert not re.search(r"double|fp64", sources[-1])


def test_heavy_emulation_warns_once_and_shows_in_the_profile(reopened, monkeypatch, recwarn):
    monkeypatch.setattr(translation, "_warned", set())
    with reopened(WITHOUT_FLOAT64), pt.profile() as profile:
        for count, dtype, warnings in (
            (9, "d", 0),
            (2**21, "f", 0),
            (2**20, "d", 1),
            (2**21, "d", 1),
        ):
            assert (pt.asarray(np.ones(count, dtype)) / 4).numpy()[0] == 0.25
            assert sum("default_float" in str(each.message) for each in recwarn) == warnings
    assert re.search(r"^divide +1 ", str(profile), re.MULTILINE)
    assert re.search(r"^divide \(emulated float64\) +3 ", str(profile), re.MULTILINE)


def test_the_list_of_devices_says_what_is_emulated(command, config):
    listed = command("devices", PORTABLE_TENSOR_CONFIG=config(WITHOUT_FLOAT64 + ROUGH), COLUMNS=200)
    assert "float64, exact division" in listed.stdout


PREAMBLE = """
#define JOIN(a, b) a##b
#define TWICE(a) \\
    ((a) + (a))
#ifndef cl_khr_fp64
#define TWICE(a) 0
#endif
typedef JOIN(dou, ble) real;
typedef struct { int count; real parts[2]; } pair;
constant double table[2][2] = {{1, -0.1}, {M_PI / 3, 0x1p-1074}};
float narrow(real a) { return a; }
double widen(long a) { return a; }
"""
# Each is an expression of the double `a`, after the statements before it.
EXPRESSIONS = [
    "a * 0.1f + 3 - 7u",
    "TWICE(a) / 3 + a / 4",
    "table[i & 1][1] * table[1][0]",
    "narrow(a) + widen(-i) + (char)(i * 50) + 18446744073709551615ul",
    "(a > 1 ? 1 : 2.5) + !a + (a && i) + (bool)a",
    "pair p = {.parts = {1, a}, .count = 2.9}; p.parts[0] /= p.count; p.parts[0] - p.parts[1]",
    "double b = a, c = b++; c *= --b; c",
    "int n = 3; n *= 1.5; float f = 1; f += a; n + f",
    "double4 v = (double4)(1, a, (double2)(-0.0f)) * 2; v = v > 1 ? v : -v.wzyx; v.x + v.s3 + v.y",
    "double2 v = fmin((double2)(a, 9), 3); convert_double2(isnan(v) + (v == 3)).y + v.x",
    "convert_int_sat_rte(a) + 0.5 * convert_uchar_sat_rtp(a)",
    "int e; double whole, m = frexp(a, &e); ldexp(m, 3) + (isfinite(a) ? e : 0) + modf(a, &whole)",
    "double s = 0; for (double t = 0; t < 1; t += 0.1) s += t; while (s) s = -0.0, a++; a",
    "double w[2] __attribute__((aligned(16))); vstore2((double2)(a, 2), 0, w); *w * sizeof(*w)",
    "remainder(a, 2.0) + remainder(7.5, a)",
    "round(a) + as_double(as_long(1.5)) + select(a, 2.0, (long)(i & 1)) + copysign(DBL_MIN, a)",
]


def test_a_users_kernel_gives_the_bits_of_native_float64(reopened):
    if not pt.device().settings.limits.float64:
        pytest.skip("there is no native float64 to compare with")
    x = hard_floats(np.random.default_rng(0), 2000, np.dtype(float))
    blocks = (each.rpartition("; ") for each in EXPRESSIONS)
    body = "\n".join(
        f"{{ double a = x[i]; {before}; y[i * {len(EXPRESSIONS)} + {column}] = {last}; }}"
        for column, (before, _, last) in enumerate(blocks)
    )
    native = run(body, x, PREAMBLE, len(EXPRESSIONS))
    with reopened(WITHOUT_FLOAT64):
        emulated = run(body, x, PREAMBLE, len(EXPRESSIONS))
    for expression, ours, theirs in zip(EXPRESSIONS, emulated.T, native.T):
        np.testing.assert_array_equal(ours, theirs, expression)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("y[i] = dot(x[i], x[i]);", "dot has no emulation"),
        ("y[i] = x[i] * unknown(1);", "not understood"),
        ("int k = i; y[k++] += x[i];", "may have effects"),
        ("double t[2][2] = {1, 2, 3, 4};", "all its braces"),
        ("y[i] = convert_float_rtz(x[i]);", "only rounding to nearest"),
        ("y[i] = x[i] +;", "not understood as C"),
    ],
)
def test_what_cannot_be_translated_is_refused_with_its_line(reopened, line, reason):
    with reopened(WITHOUT_FLOAT64), pytest.raises(pt.KernelBuildError, match=reason) as refusal:
        run(f"y[i] = 0;\n{line}", np.ones(3))
    assert "in line 2 of the body" in str(refusal.value)


def test_a_kernel_of_floats_that_cannot_be_translated_still_runs(reopened):
    with reopened(ROUGH), pytest.warns(RuntimeWarning, match="keeps .* own division"):
        y = run("y[i] = ({ x[i] / 2; }) + __builtin_fabsf(x[i]) / 1;", np.float32([2]))
    assert y == 3


@pytest.mark.parametrize(
    "case_id",
    [
        "rounding/operation/divide/float32",
        "rounding/operation/sqrt/float32",
        "rounding/whole-quotients",
        "rounding/means",
        "rounding/equal-rows",
    ],
)
def test_rough_division_passes_only_with_its_correction(reopened, case_id):
    for settings, status in ((ROUGH, "passed"), (ROUGH.replace("false", "true"), "failed")):
        device = reopened(settings)
        (case,) = [case for case in cases_for(device) if case.id == case_id]
        outcome = run_case(case, device)
        assert outcome.status == status, outcome.message


def test_a_translation_is_read_from_the_cache(reopened, monkeypatch, tmp_path):
    monkeypatch.setenv("PORTABLE_TENSOR_CACHE", str(tmp_path / "cache"))
    settings, source = reopened(WITHOUT_FLOAT64).settings, "double f(double a) { return a + 1; }"
    first = translation.translate(source, settings)
    monkeypatch.delattr(translation, "_rewritten")
    assert translation.translate(source, settings) == first
