import pytest
from hypothesis import given
from hypothesis import strategies as st

from sweepgate.reuse.authorization import ReuseCommand, near_miss, read_command
from sweepgate.reuse.commits import pull_in_subject, skip_marker, without_skip_markers

WORD = "/reuse-sweep-run"


@pytest.mark.parametrize(
    ("body", "run_id"),
    [
        (WORD, None),
        (f"{WORD} 27996171132", 27996171132),
        (f"Looks good.\r\n  {WORD}\t12  \r\nThanks", 12),
        (f"{WORD}\xa012", 12),
        (f"{WORD} 1\n{WORD} 2", 2),
        (f"{WORD} 1\n\n```\n{WORD} 2\n```", 1),
        (f"{WORD}\n\n12", None),
        (f"```\ncode\n```\n{WORD}", None),
        (f"<!-- a note -->\n\n{WORD} 3", 3),
    ],
)
def test_the_last_visible_line_decides(body, run_id):
    assert read_command(body, WORD) == ReuseCommand(run_id)


@pytest.mark.parametrize(
    "body",
    [
        f"```\n{WORD}\n```",
        f"~~~sh\n{WORD}",
        f"<!--\n{WORD}\n-->",
        f"Text <!--\n{WORD}\n-->",
        f"`a\n{WORD}\nb`",
        f"    {WORD}",
        f"`{WORD}`",
        f"{WORD} please",
        f"{WORD} \u0661\u0662",
        f"{WORD} 0",
        f"{WORD} {'9' * 5000}",
        f"{WORD}s",
        WORD.upper(),
    ],
)
def test_a_near_miss_does_not_count_but_is_noticed(body):
    assert read_command(body, WORD) is None
    assert near_miss(body, WORD)


@pytest.mark.parametrize("body", [f"> {WORD}", f"- {WORD}", f"Please comment {WORD}", ""])
def test_a_mention_is_neither(body):
    assert (read_command(body, WORD), near_miss(body, WORD)) == (None, None)


@given(st.lists(st.sampled_from([WORD, " 7", "\n", "\r\n", "```", "`", "<!--", "-->", "> ", " ", "\0", "x"])))
def test_a_command_is_always_a_line_as_typed(pieces):
    body = "".join(pieces)
    command = read_command(body, WORD)
    text = f"{WORD} {command.run_id}" if command and command.run_id else WORD
    assert command is None or text in [" ".join(line.split()) for line in body.splitlines()]


@given(
    st.lists(
        st.sampled_from(["[skip ", "ci]", "[CI skip]", "\n", "skip-checks: true", "[skip-", "sweep]", " "])
    )
)
def test_no_skip_marker_survives_cleaning(pieces):
    cleaned = without_skip_markers("".join(pieces), "[skip-sweep]")
    assert not skip_marker(cleaned) and "[skip-sweep]" not in cleaned and "\n" not in cleaned


@pytest.mark.parametrize(
    ("message", "number"),
    [
        ("Mirror (#12) to GB200 (#34)\n\n* more (#56)", 34),
        ("Merge pull request #7 from acme/x", 7),
        ('Revert "Add it (#12)"', None),
    ],
)
def test_a_subject_names_its_pull(message, number):
    assert pull_in_subject(message) == number
