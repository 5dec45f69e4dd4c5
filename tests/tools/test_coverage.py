"""The page of names is current. Only our names are checked, so SciPy's version does not matter."""

import re
from pathlib import Path

import pytest
import write_coverage as coverage


def names_in(page):
    """For each title, the names that the page says we have."""
    found = {}
    for section in page.split("\n## ")[1:]:
        title, *paragraphs = section.split("\n\n")
        ours = [each for each in paragraphs if not each.startswith(f"**{coverage.LEFT_OUT}")]
        found[title.strip("`\n")] = set(re.findall(r"`(\w+)`", " ".join(ours)))
    return found


@pytest.mark.parametrize(
    "page", [coverage.page, (Path(__file__).parents[2] / "docs/coverage.md").read_text]
)
def test_the_page_lists_our_names(page):
    advice = "run `python docs/write_coverage.py > docs/coverage.md`"
    assert names_in(page()) == coverage.our_names(), advice
