from importlib import import_module

from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from sweepgate.core.output import Table, render
from sweepgate.core.output.actions import write_outputs
from sweepgate.core.output.console import guarded
from sweepgate.core.output.render import table_text
from sweepgate.core.output.safety import printable

MARKUP = st.lists(st.sampled_from([*"`*_[]()<>|\\#-!&~\n a", "<b>", "``", "1."]), max_size=12).map("".join)


@given(MARKUP)
def test_text_in_markdown_stays_text(text):
    parser = MarkdownIt().enable(["table", "strikethrough"])
    tokens = parser.parse(render.block_markdown(Table(["head"], [[f"x{text}"]])))
    inline = {child.type for token in tokens for child in token.children or ()}
    assert inline <= {"text", "code_inline"}
    assert sum(token.type == "td_open" for token in tokens) == 1
    assert [token.type for token in parser.parse(render.fenced(text))] == ["fence"]


def test_secrets_and_terminal_codes_are_not_printed(monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "not-a-real-token")
    assert printable("not-a-real-token https://u:p@host/ \x1b[2J") == "*** https://***@host/ \\x1b[2J"


def test_a_table_does_not_reformat_what_looks_like_a_number():
    assert table_text(Table(["version"], [["1.10"], ["1e5"]]), "plain").split() == ["version", "1.10", "1e5"]


def test_a_step_output_cannot_set_another(tmp_path):
    write_outputs(tmp_path / "out", {"reason": "a\nother=true"})
    opener, *value, closer = (tmp_path / "out").read_text().splitlines()
    assert (opener, value) == (f"reason<<{closer}", ["a", "other=true"])


def test_our_own_bug_has_its_own_exit_code_and_a_log(monkeypatch, tmp_path):
    monkeypatch.delenv("SWEEPGATE_TRACEBACK")
    monkeypatch.setenv("SWEEPGATE_CACHE_DIR", str(tmp_path))
    assert guarded(lambda: 1 / 0).status == 70
    assert "ZeroDivisionError" in (tmp_path / "crash.log").read_text()


def test_a_library_that_is_not_installed_is_named_but_a_missing_module_of_ours_is_a_bug(monkeypatch):
    monkeypatch.delenv("SWEEPGATE_TRACEBACK")
    outcome = guarded(lambda: import_module("no_such_library.part"))
    assert outcome.status == 2
    assert "`no_such_library`, which is not installed" in outcome.findings[0].message
    assert guarded(lambda: import_module("sweepgate.no_such_part")).status == 70
