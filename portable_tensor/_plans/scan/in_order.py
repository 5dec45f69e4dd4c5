"""Plans the folds whose order matters, and which therefore take one value after another."""

from ..._core import Expression, ceil_div, dtypes
from ..common import Device, Launch, Options, Work, cached_plan

# A step waits for the one before it, which takes a GPU as long as this many operations.
_STEP_EFFORT = 4096


@cached_plan
def plan_in_order(
    device: Device,
    options: Options,
    name: str,
    expression: Expression,
    keeps_all: bool,
    runs: int,
    width: int,
    longest: int,
) -> tuple[Launch, range]:
    """The launch for runs of at most `longest` rows, and the `first` of each call of it."""
    settings = device.settings
    group_size = 1 if settings.scan.form == "cpu" else settings.scan.group_size
    kernel = device.compiler.kernel(
        "scan/in_order",
        expression=expression,
        keeps_all=keeps_all,
        group_size=group_size,
        index_dtype=dtypes.int64,
    )
    most_turns = settings.quirks.most_loop_steps // 128  # an operation may have loops of its own
    steps = max(min(longest, most_turns, kernel.budget.serial_steps(_STEP_EFFORT)), 1)
    count = runs * width
    nbytes = (count + width * steps) * expression.arguments[0].itemsize
    work = Work(name, "scan/in_order", nbytes)
    constants = {"steps": steps, "width": width, "count": count}
    launch = Launch(kernel, ceil_div(count, group_size), group_size, constants, work)
    return launch, range(0, longest, steps)
