"""What a change did to the changelog, found by aligning entry lists."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator
from enum import Enum, auto
from typing import NamedTuple

from sweepgate.core.revision import Revision
from sweepgate.plan.changelog.entries import Changelog, Entry, entry_faults, read_changelog

_FIELD_NAMES = re.compile(r"pr[-_]link:.*|config-keys:|description:")
_REPAIR_OVERLAP = 0.8
_MOST_REPEATS = 200


class Fate(Enum):
    KEPT = auto()  # the same but for whitespace, if that
    RELINKED = auto()
    REPAIRED = auto()
    EDITED = auto()
    MOVED = auto()


class Pair(NamedTuple):
    old: Entry
    new: Entry
    fate: Fate


class ChangelogDiff:
    def __init__(self, before: Changelog, after: Changelog) -> None:
        self.before, self.after = before, after
        self.same_bytes = before.data == after.data
        self.pairs: dict[Entry, Pair] = {}  # by the entry in `after`
        self._matched: set[Entry] = set()
        gaps = list(self._align())
        everything = [old for olds, _ in gaps for old in olds], [new for _, news in gaps for new in news]
        self._pair(*everything, _squeezed, Fate.MOVED)
        for olds, news in gaps:
            self._pair(olds, news, _squeezed_without_link, Fate.RELINKED)
        self._pair_repairs(*everything)
        for olds, news in gaps:
            for likeness in (_numbered_link, _description):
                self._pair(olds, news, likeness, Fate.EDITED)
        self.added = [entry for entry in after.entries if entry not in self.pairs]
        self.removed = [entry for entry in before.entries if entry not in self._matched]

    def having(self, fate: Fate) -> list[Pair]:
        return sorted(
            (pair for pair in self.pairs.values() if pair.fate is fate), key=lambda pair: pair.new.line
        )

    def _align(self) -> Iterator[tuple[list[Entry], list[Entry]]]:
        """Pair the entries that kept their order, and yield what lies between them on either side."""
        olds, news = self.before.entries, self.after.entries
        same = 0
        for old, new in zip(olds, news, strict=False):
            if old.text != new.text and _squeezed(old) != _squeezed(new):
                break
            self._record(old, new, Fate.KEPT)
            same += 1
        olds, news = olds[same:], news[same:]
        if not (olds and news):
            yield olds, news
            return
        from difflib import SequenceMatcher

        was, now = list(map(_squeezed, olds)), list(map(_squeezed, news))
        # Aligning is quadratic in repeats; autojunk passes over entries that are that common.
        autojunk = max(Counter(now).values()) > _MOST_REPEATS
        for tag, old_start, old_end, start, end in SequenceMatcher(
            None, was, now, autojunk=autojunk
        ).get_opcodes():
            if tag != "equal":
                yield olds[old_start:old_end], news[start:end]
                continue
            for old, new in zip(olds[old_start:old_end], news[start:end], strict=True):
                self._record(old, new, Fate.KEPT)

    def _pair(
        self, olds: list[Entry], news: list[Entry], likeness: Callable[[Entry], Hashable], fate: Fate
    ) -> None:
        waiting: dict[Hashable, list[Entry]] = defaultdict(list)
        for old in reversed(olds):
            if old not in self._matched and (key := likeness(old)):
                waiting[key].append(old)
        if not waiting:
            return
        for new in news:
            if new not in self.pairs and (alike := waiting.get(likeness(new))):
                self._record(alike.pop(), new, fate)

    def _pair_repairs(self, olds: list[Entry], news: list[Entry]) -> None:
        """An entry made of a broken entry's words repairs it; one may come apart into several."""
        broken = {old: _words(old) for old in olds if old not in self._matched and entry_faults(old)}
        if not broken:
            return
        for new in news:
            words = _words(new)
            old = max(broken, key=lambda old: (words & broken[old]).total())
            if new not in self.pairs and (words & broken[old]).total() >= _REPAIR_OVERLAP * words.total():
                broken[old] -= words
                self._record(old, new, Fate.REPAIRED)

    def _record(self, old: Entry, new: Entry, fate: Fate) -> None:
        if old.text != new.text and fate in (Fate.KEPT, Fate.RELINKED):
            fate = _look_closer(old, new, fate)
        self.pairs[new] = Pair(old, new, fate)
        self._matched.add(old)


def diff_changelogs(before: Revision, after: Revision) -> ChangelogDiff:
    return ChangelogDiff(read_changelog(before), read_changelog(after))


def readable_diff(before: Revision, after: Revision) -> ChangelogDiff:
    """For a task that acts on the new entries. Raises `BadFile` if `after` cannot be cut into entries."""
    diff = diff_changelogs(before, after)
    diff.after.require_readable()
    return diff


def added_entries(before: Revision, after: Revision) -> list[Entry]:
    """In file order, wherever in the file they stand. Corrected, repaired and edited entries are not new."""
    return diff_changelogs(before, after).added


def _look_closer(old: Entry, new: Entry, fate: Fate) -> Fate:
    """Whitespace carries meaning in YAML, so entries that look alike may still differ."""
    if old.text.replace("\r", "").rstrip() == new.text.replace("\r", "").rstrip():
        return fate
    if fate is Fate.KEPT and (old.indent or entry_faults(old)):
        return Fate.REPAIRED
    unlinked = [entry.data | {"pr-link": None} for entry in (old, new)]
    return fate if str(unlinked[0]).split() == str(unlinked[1]).split() or entry_faults(old) else Fate.EDITED


def _squeezed(entry: Entry) -> str:
    return " ".join(entry.text.split())


def _squeezed_without_link(entry: Entry) -> str:
    return " ".join(re.sub(r"(?m)^ +pr-link:.*", "", entry.text).split())


def _numbered_link(entry: Entry) -> str | None:
    return entry.link if entry.link and entry.link[-1].isdigit() else None


def _description(entry: Entry) -> str:
    return str(entry.data.get("description") or "")


def _words(entry: Entry) -> Counter[str]:
    return Counter(re.findall(r"[A-Za-z0-9]+", _FIELD_NAMES.sub("", entry.text)))
