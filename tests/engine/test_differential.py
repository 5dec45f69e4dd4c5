"""Random programs give NumPy's values, dtypes, shapes and errors. See program_generator.py."""

import os

import hypothesis
import pytest
from hypothesis import Phase
from hypothesis import strategies as st
from program_generator import STEPS, Disagreement, Palette, Program

import portable_tensor as pt
from portable_tensor._runtime.programs.compiler import templates

# "FIRST:END" asks for those batches, of 1,000 programs each.
LONG_RUN = os.environ.get("DIFFERENTIAL_BATCHES")
BATCHES = range(*map(int, LONG_RUN.split(":"))) if LONG_RUN else range(4)
PROGRAMS = st.lists(
    st.tuples(st.sampled_from(STEPS), st.binary(min_size=4, max_size=4)), min_size=6, max_size=24
)


def run_batch(number, programs, phases=(Phase.generate, Phase.shrink)):
    """Gives the distinct programs that ran."""
    palette, ran = Palette.numbered(number), set()
    if not pt.device().supports(pt.float64):
        pytest.skip("NumPy's promotions need float64")

    @hypothesis.seed(number)
    @hypothesis.settings(
        max_examples=programs,
        phases=phases,
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(PROGRAMS)
    def agrees(steps):
        program = Program(palette)
        program.run(steps)
        ran.add(tuple(program.lines))

    agrees()
    return ran


@pytest.mark.parametrize("batch", BATCHES)
def test_programs_agree_with_numpy(batch):
    lengths = list(map(len, run_batch(batch, 1000 if LONG_RUN else 100)))
    print(f"{len(lengths)} distinct programs of {sum(lengths)} lines")
    assert sum(lengths) > 6 * len(lengths), "too many steps were left out"


def test_a_missed_overlap_is_caught(monkeypatch):
    monkeypatch.setattr("portable_tensor._numpy.base.checks.overlap", lambda *_: False)
    with pytest.raises(Disagreement, match="and not"):
        run_batch(0, 1000, [Phase.generate])


def test_a_wrong_kernel_is_caught(reopened, monkeypatch):
    render = templates.render
    monkeypatch.setattr(
        templates, "render", lambda *a, **k: render(*a, **k).replace("a + b;", "a - b;")
    )
    with reopened(), pytest.raises(Disagreement, match="and not"):
        run_batch(0, 1000, [Phase.generate])
