"""The text of the kernels' templates."""

from portable_tensor._runtime import folders


def test_no_line_passes_100_columns():
    paths = sorted((folders.SHIPPED / "cl_kernels").rglob("*.mako"))
    assert paths
    too_long = [
        f"{path}:{number}"
        for path in paths
        for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1)
        if len(line) > 100
    ]
    assert too_long == []
