"""What a new entry must say."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sweepgate.core.findings import Finding, error, warning
from sweepgate.core.repository_name import linked_name, pull_url
from sweepgate.plan.changelog.diff import ChangelogDiff
from sweepgate.plan.changelog.entries import Entry, to_bytes
from sweepgate.plan.changelog.links import PLACEHOLDER, Link, parse_link
from sweepgate.plan.changelog.schema import entry_faults
from sweepgate.plan.configs.spelling import spelling_findings

_CUT_AT_HASH = re.compile(r"[ \t]#[^\r\n]*")
_REFERENCE = re.compile(r"/pull/([0-9]+)\b")


class PullContext(NamedTuple):
    """What is known of the PR that makes the change."""

    number: int | None = None
    repository: str | None = None  # only if stated: a fork's origin says nothing of where the PR goes
    merged: bool = False


def entry_findings(diff: ChangelogDiff, pull: PullContext) -> Iterator[Finding]:
    seen: dict[str, Entry] = {}
    links = _Links(diff, pull)
    for entry in diff.added:
        yield from entry_faults(entry)
        if not entry.data:
            continue
        yield from links.findings(entry)
        yield from _cut_descriptions(entry)
        yield from spelling_findings(entry.document)
        if next(iter(entry.data)) != "config-keys" and "config-keys" in entry.data:
            message = "An entry should open with `- config-keys:`; other tools find entries by that line."
            yield warning("changelog-schema", message, entry.at(), fix="Put `config-keys` first.")
        if (first := seen.setdefault(repr(entry.data), entry)) is not entry:
            message = f"This entry repeats the new one on line {first.line}."
            yield warning("changelog-repeat", message, entry.at(), fix="Remove one.", related=[first.at()])


class _Links:
    def __init__(self, diff: ChangelogDiff, pull: PullContext) -> None:
        self._pull = pull
        self._usual = linked_name(to_bytes(diff.before.text)) if diff.added else None
        self._taken = set(_REFERENCE.findall(diff.before.text)) if diff.added else set()

    def findings(self, entry: Entry) -> Iterator[Finding]:
        if not (entry.link or "").strip():
            return
        link, at, pull = parse_link(entry.link), entry.at("pr-link"), self._pull
        url = pull_url(pull.repository or self._usual or "<owner>/<repo>", pull.number or "<number>")
        fix = f"Write {url}" + ("." if pull.merged else f", or `{PLACEHOLDER}` until the PR is merged.")
        if link is None:
            yield error("changelog-link", f"`{entry.link}` is not a PR's URL.", at, fix=fix)
        elif fault := self._fault(link):
            yield error("changelog-link", fault, at, fix=fix)
        elif doubt := self._doubt(link):
            yield warning("changelog-link", doubt, at, fix=fix)

    def _fault(self, link: Link) -> str | None:
        pull = self._pull
        if link.number is None:
            return "The placeholder link was merged." if pull.merged else None
        if pull.number and link.number != pull.number:
            return f"The link names PR {link.number}, but this is PR {pull.number}."
        if pull.repository and not link.is_in(pull.repository):
            return f"The link names {link.repository}, but this is {pull.repository}."
        return None

    def _doubt(self, link: Link) -> str | None:
        if not self._pull.repository and self._usual and not link.is_in(self._usual):
            return f"The link names {link.repository}, while recent entries name {self._usual}."
        if not self._pull.number and str(link.number) in self._taken:
            return f"An older entry already links to PR {link.number}; was this one copied from it?"
        return None


def _cut_descriptions(entry: Entry) -> Iterator[Finding]:
    for keys, place in entry.document.places.items():
        unquoted = (
            keys[1:2] == ("description",) and len(keys) == 3 and entry.text[place.start :][:1] not in "\"'|>"
        )
        if unquoted and (cut := _CUT_AT_HASH.match(entry.text, place.end)):
            message = f"YAML takes `{cut[0].strip()}` for a comment, so the description is cut there."
            yield warning("changelog-cut-text", message, entry.at(*keys[1:]), fix="Put the line in quotes.")
