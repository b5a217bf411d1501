import pytest

from sweepgate.core.markdown import code_blocks, plain_lines, read_lines, without_markup


def shown(text):
    return [(line.number, line.text) for line in read_lines(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a <!-- b\nc --> d\ne", [(1, "a"), (2, "d"), (3, "e")]),
        ("<!-- a\n\n- b\n-->\nc", [(5, "c")]),
        ("<div>\n<!-- never closed\n\nb", [(1, "<div>")]),
        ("`<!--` a\n\nb `-->`", [(1, "`<!--` a"), (3, "b `-->`")]),
        ("```\n<!-- a -->\n```", [(2, "<!-- a -->")]),
        ("a\r\n\r\n> - b\r\n", [(1, "a"), (3, "b")]),
        ("[x]: https://example.com/a", [(1, "[x]: https://example.com/a")]),
    ],
)
def test_only_what_a_browser_hides_is_left_out(text, expected):
    assert shown(text) == expected


def test_a_line_stands_under_its_headings_but_not_under_a_comment_in_code():
    *_, last = read_lines("Top\n===\n## Old\n## New\n~~~\n# comment\n~~~\ntext")
    assert last.headings == ("Top", "New")


def test_a_row_has_a_cell_for_each_column():
    first, second = read_lines("**Model** | Active\n--- | ---\na \\| b | c <!-- d -->\n| e |")
    assert (first.number, first.cells) == (3, {"model": "a | b", "active": "c"})
    assert second.cell("act") == ""


def test_a_quote_runs_on_to_the_end_of_its_paragraph():
    assert ["blockquote" in line.inside for line in read_lines("> a\nb\n\nc")] == [True, True, False]


def test_code_keeps_its_line_numbers():
    [block] = code_blocks("a\n\n````md\n- b\n````")
    assert shown(block) == [(4, "b")]


def test_plain_lines_hold_no_markup():
    assert list(plain_lines("a\n`b`\n*c*\n\n    d\n\n<!--\ne\n-->\nf")) == ["a", "f"]


def test_words_lose_their_links_and_emphasis():
    assert without_markup("**a** [`b`](https://example.com/8k1k_(x))") == "a `b`"
