"""How a merge hands its sweep over. Main's own files say which procedure applies; no setting does.

The *label* procedure is this repository's, and was InferenceX's in August 2026: the PR needs a full-sweep
label, the source must be a commit of the PR, and the sweep workflow also handles the push to main. In the
*pin* procedure, InferenceX's since, a comment may pin any run and a workflow of its own handles the push.
"""

from dataclasses import dataclass
from typing import Self

from msgspec.structs import asdict, replace

from sweepgate.core.revision import Revision
from sweepgate.core.settings import Settings
from sweepgate.core.settings.sections import RepositorySettings, ReuseSettings

_RESOLVER = "utils/find_reusable_sweep_run.py"


@dataclass(frozen=True)
class Procedure:
    by_pin: bool = False  # else by label
    takes_pin_command: bool = False  # InferenceX had `/use` before it changed its procedure
    acknowledges: bool = False  # a workflow answers each command with a reaction
    own_resolver: bool = True  # the workflows ask our resolver, so we know just what they will decide


def _read_procedure(main: Revision, settings: ReuseSettings) -> Procedure:
    def workflow(name: str) -> bytes | None:
        return main.read(f".github/workflows/{name}")

    on_merge, on_comment = workflow(settings.merge_workflow), workflow(settings.comment_workflow)
    by_pin = on_merge is not None
    return Procedure(
        by_pin=by_pin,
        takes_pin_command=by_pin or settings.pin_command.encode() in (on_comment or b""),
        acknowledges=on_comment is not None,
        own_resolver=not by_pin and _asks_us(workflow(settings.workflow), main.read(_RESOLVER)),
    )


def _asks_us(workflow: bytes | None, script: bytes | None) -> bool:
    """A workflow that only runs other tasks of ours still has a resolver of its own."""
    if workflow is None:
        return script is None or b"sweepgate" in script
    return b"ci.decide" in workflow or (_RESOLVER.encode() in workflow and b"sweepgate" in (script or b""))


class ReusePolicy(ReuseSettings, frozen=True):
    """The `reuse` settings, with the labels, the marker and the procedure that bear on reuse."""

    reusable_labels: tuple[str, ...]
    forbidding_labels: tuple[str, ...]
    primary_labels: tuple[str, ...]
    skip_sweep_marker: str
    procedure: Procedure = Procedure()

    @classmethod
    def of(cls, settings: Settings) -> Self:
        repository = settings[RepositorySettings]
        primary = repository.primary(tuple(repository.primary_labels))
        return cls(
            **asdict(settings[ReuseSettings]),
            reusable_labels=tuple(name for name, label in primary.items() if label.reusable),
            forbidding_labels=repository.no_reuse_labels,
            primary_labels=tuple(primary),
            skip_sweep_marker=repository.skip_sweep_marker,
        )

    def at(self, main: Revision) -> Self:
        """With the procedure of a commit on main."""
        return replace(self, procedure=_read_procedure(main, self))

    @property
    def push_workflow(self) -> str:
        """The workflow that hands a merge's results to the ingest."""
        return self.merge_workflow if self.procedure.by_pin else self.workflow

    @property
    def usual_command(self) -> str:
        return self.pin_command if self.procedure.takes_pin_command else self.command

    def command_for(self, run_id: int | None) -> str:
        """The comment that pins a run, or that asks for the newest one."""
        return self.command if run_id is None else f"{self.usual_command} {run_id}"
