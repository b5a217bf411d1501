"""Who made a difference between the swept commit and the merged one: the PR, or main."""

import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from sweepgate.core.errors import SweepgateError
from sweepgate.core.git import Checkout
from sweepgate.core.revision import Revision
from sweepgate.execution.verdicts import ChangeKind, ChangeOrigin, Hunk, LineDiff

Patch = Counter[tuple[str, str]]  # how often each line is added ("+") or removed ("-")


class History(NamedTuple):
    checkout: Checkout
    fork: Revision  # where the swept commit left main
    source: Revision
    main: Revision  # as it was merged
    merged: Revision

    @property
    def revisions(self) -> tuple[Revision, ...]:
        return self.fork, self.source, self.main, self.merged

    def origin(self, look: Callable[[Revision], object]) -> ChangeOrigin:
        """For a value that differs: main's, if the PR had left it alone and still does."""
        untouched = look(self.fork) == look(self.source) and look(self.main) == look(self.merged)
        return ChangeOrigin.MAIN if untouched else ChangeOrigin.PR

    def attribute(self, path: str, hunks: list[Hunk]) -> list[Hunk]:
        fork, main = self.fork.entries.get(path), self.main.entries.get(path)
        origin = self.origin(lambda revision: revision.entries.get(path))
        if origin is ChangeOrigin.MAIN or fork == main:
            return [hunk._replace(origin=origin) for hunk in hunks]
        try:
            versions = [revision.read(path) or b"" for revision in self.revisions]
        except SweepgateError:
            return [hunk._replace(origin=ChangeOrigin.PR) for hunk in hunks]
        if len(set(versions)) == len(versions) and all(data.count(b"\n") <= 1 for data in versions):
            return hunks  # both rewrote the file's only line, so nothing shows whose the result is
        mode = self.origin(lambda revision: (entry := revision.entries.get(path)) and entry.mode)
        is_mains = (lambda _: True) if self.merges_cleanly(*versions) else _made_by_main(*versions)
        return [
            hunk._replace(
                origin=ChangeOrigin.MAIN
                if is_mains(hunk) and (hunk.line or mode is ChangeOrigin.MAIN)
                else ChangeOrigin.PR
            )
            for hunk in hunks
        ]

    def merges_cleanly(self, fork: bytes, source: bytes, main: bytes, merged: bytes) -> bool:
        """Whether merging main into the swept version gives the merged one."""
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder, name) for name in ("source", "fork", "main")]
            for file, data in zip(files, (source, fork, main), strict=True):
                file.write_bytes(data)
            conflicts = self.checkout.try_git("merge-file", "--quiet", *map(str, files)).status
            return not conflicts and files[0].read_bytes() == merged != source


def _made_by_main(fork: bytes, source: bytes, main: bytes, merged: bytes) -> Callable[[Hunk], bool]:
    """Both sides edited the file. A hunk is main's if main made each of its lines and the PR remade none."""
    swept, final, mains = _patch(fork, source), _patch(main, merged), _patch(fork, main)
    # What main has done meanwhile drops out of the PR's patch without being undone.
    later = (final - swept) + _inverse(swept - final - mains)
    return lambda hunk: (
        all(key in mains and key not in later for key in _lines(hunk)) and bool(_lines(hunk) or not later)
    )


def _inverse(patch: Patch) -> Patch:
    return Counter({("+" if sign == "-" else "-", line): count for (sign, line), count in patch.items()})


def _patch(old: bytes, new: bytes) -> Patch:
    return sum(map(_lines, LineDiff(old, new).hunks(ChangeKind.HUMAN, "")), Counter())


def _lines(hunk: Hunk) -> Patch:
    signed = [("-", line.strip()) for line in hunk.removed] + [("+", line.strip()) for line in hunk.added]
    return Counter(item for item in signed if item[1])
