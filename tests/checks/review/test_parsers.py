"""The parsers that we wrote take any text."""

from hypothesis import given
from hypothesis import strategies as st

from sweepgate.checks.review.models import load_models
from sweepgate.checks.review.writes import writes_in
from sweepgate.core.revision import FILE, Revision, TreeEntry
from sweepgate.execution.listing import Listing
from tests.support.review import MODELS


def _texts(*pieces):
    return st.lists(st.sampled_from([*pieces, " ", "\n", "é"]), max_size=30).map("".join)


class _OneFile(Revision):
    def __init__(self, text):
        super().__init__("test", None)
        self._text = text

    def _list(self):
        return {"MODELS.md": TreeEntry(FILE, "0")}

    def _load(self, path, entry):
        return self._text.encode()


@given(
    _texts(
        "|", "`a`", "(", ")", "until ", "9999-12-31", "2026-13-40", "May 40, 2026", "last day", "8k1k", "#"
    )
)
def test_nothing_below_a_row_of_models_md_hides_it(text):
    models = load_models(_OneFile(MODELS + text))
    assert models.by_prefix["tiny"].scenarios == ["1k1k", "8k1k", "agentic"]


@given(
    _texts(
        "sed -i", "pip install", "cd ", "f() {", "}", "$1", "A=$A", "$A", "bash -c", '"', "'", ">", "<<E", "E"
    )
)
def test_every_write_and_fault_has_a_line_of_the_script(text):
    listing = Listing("a.sh", text)
    lines = [write.statement.line for write in writes_in(listing)] + listing.unreadable
    assert all(1 <= line <= text.count("\n") + 2 for line in lines)
