"""The event that started this Actions job. Reading it needs no token and no network."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from sweepgate.errors import CannotCheck
from sweepgate.readers.text import decode, read_file


@dataclass(frozen=True)
class Trigger:
    name: str  # push, pull_request and so on
    ref: str
    head: str  # for a PR its branch's commit, not the trial merge
    base: str | None = None  # where a PR's base branch stood, or the branch before a push
    action: str = ""
    pull: int | None = None
    labels: tuple[str, ...] = ()
    changed_label: str | None = None
    draft: bool = False
    from_fork: bool = False

    @classmethod
    def from_environment(cls) -> Self:
        name, path = os.environ.get("GITHUB_EVENT_NAME"), os.environ.get("GITHUB_EVENT_PATH")
        if not (name and path):
            fix = "Outside GitHub Actions, `plan` shows the jobs of a change."
            raise CannotCheck("GITHUB_EVENT_NAME and GITHUB_EVENT_PATH are not both set.", fix=fix)
        try:
            event = json.loads(decode(read_file(Path(path)), path))
            return cls._of(name, os.environ.get("GITHUB_REF", ""), event)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as fault:
            cause = f"it lacks {fault}" if isinstance(fault, KeyError) else fault
            raise CannotCheck(f"{path} is not a `{name}` event: {cause}.") from None

    @classmethod
    def _of(cls, name: str, ref: str, event: dict[str, Any]) -> Self:
        if not name.startswith("pull_request"):
            before = str(event.get("before") or "")
            head = str(event.get("after") or os.environ["GITHUB_SHA"])
            return cls(name, ref, head, before if before.strip("0") else None)
        pull = event["pull_request"]
        head_home, base_home = ((pull[side].get("repo") or {}).get("full_name") for side in ("head", "base"))
        return cls(
            name,
            ref,
            head=str(pull["head"]["sha"]),
            base=str(pull["base"]["sha"]),
            action=event.get("action", ""),
            pull=int(pull["number"]),
            labels=tuple(str(label["name"]) for label in pull.get("labels", ())),
            changed_label=event.get("label", {}).get("name"),
            draft=bool(pull.get("draft")),
            from_fork=head_home is None or head_home != base_home,
        )
