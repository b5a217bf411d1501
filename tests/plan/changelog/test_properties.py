from contextlib import suppress

from hypothesis import given
from hypothesis import strategies as st

from sweepgate.core.errors import Refused
from sweepgate.core.yaml import parse_yaml
from sweepgate.plan.changelog.diff import ChangelogDiff
from sweepgate.plan.changelog.edit import append_entries, format_entry, relaid, replace_entries, with_link
from sweepgate.plan.changelog.entries import Changelog, Entry
from sweepgate.plan.changelog.merge import resolve_conflict
from sweepgate.plan.changelog.rules import PullContext, changelog_findings
from tests.support.samples import CHANGELOG, PULL, entry

URL = f"{PULL}/99"
descriptions = st.text(min_size=1, max_size=12).filter(str.strip)
gaps = st.sampled_from(["\n", "\n\n", "  \n", "", "\n# note\n"])


def entries(links, **sizes):
    texts = st.builds(
        lambda key, text, link: format_entry([key], [text], link, {}),
        st.sampled_from(["a-1", "b-2"]),
        descriptions,
        links,
    )
    return st.lists(texts, max_size=4, **sizes)


old_entries = entries(st.sampled_from([f"{PULL}/1", f"{PULL}/2"]))
new_entries = entries(st.just("XXX"), min_size=1)
bases = st.builds(lambda texts, gap: gap.join(texts).encode(), old_entries, gaps)
fragments = st.sampled_from(
    [
        b"- ",
        b"\n",
        b"\r\n",
        b"\t",
        b": ",
        b'"',
        b"#",
        b"&a ",
        b"*a",
        b"[",
        b"\xff",
        b"\0",
        b"  ",
        b"|",
        b"---\n",
        b"? ",
    ]
)


def diff(before, after):
    return ChangelogDiff(Changelog(before), Changelog(after))


@given(bases, new_entries)
def test_an_append_keeps_the_base_and_breaks_no_rule(base, new):
    head = append_entries(base, new)
    assert head.startswith(base)
    assert [found.text for found in diff(base, head).added] == new
    assert {finding.rule for finding in changelog_findings(diff(base, head), PullContext())} <= {
        "changelog-repeat"
    }
    assert parse_yaml(head.decode(), "log").data == [found.data for found in Changelog(head).entries]


@given(old_entries, new_entries, st.randoms(use_true_random=False))
def test_entries_put_anywhere_are_found_and_moved_to_the_end(old, new, random):
    mixed = list(old)
    for text in new:
        mixed.insert(random.randint(0, len(mixed)), text)
    base, head = ("\n".join(texts).encode() for texts in (old, mixed))
    assert relaid(diff(base, head)) == append_entries(base, [text for text in mixed if text in new])


@given(bases, entries(st.just(f"{PULL}/50"), min_size=1), new_entries)
def test_a_resolution_is_main_then_the_prs_entries(base, theirs, ours):
    main = append_entries(base, theirs)
    expected = append_entries(main, [with_link(Entry("", text, 1), URL) for text in ours])
    assert resolve_conflict(base, append_entries(base, ours), main, URL) == expected


@given(st.lists(st.tuples(st.integers(0, 400), st.integers(0, 9), fragments), min_size=1, max_size=4))
def test_any_damage_is_a_finding_and_survives_the_split(edits):
    data = (CHANGELOG + "\n" + entry("a-1")).encode()
    for at, cut, fragment in edits:
        data = data[:at] + fragment + data[at + cut :]
    assert replace_entries(Changelog(data), {}) == data
    with suppress(Refused):
        assert all(
            finding.line for finding in changelog_findings(diff(CHANGELOG.encode(), data), PullContext())
        )
