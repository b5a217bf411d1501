"""What the stand-in remembers. Tests may change any field."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any

from sweepgate.core.github.clock import Clock

MAIN = "main"
ADMIN, WRITER, STRANGER = "maintainer", "contributor", "stranger"
BOT = "github-actions[bot]"


class SimulatedClock(Clock):
    """Time that passes only when someone waits or something happens."""

    def __init__(self) -> None:
        self.moment = datetime.now(UTC).replace(microsecond=0)
        self.slept: list[float] = []

    def now(self) -> datetime:
        return self.moment

    def sleep(self, seconds: float) -> None:
        self.slept.append(seconds)
        self.advance(seconds=seconds)

    def advance(self, **span: float) -> None:
        self.moment += timedelta(**span)

    def stamp(self) -> datetime:
        """A time later than any given before. GitHub's times are whole seconds."""
        self.moment = self.moment.replace(microsecond=0) + timedelta(seconds=1)
        return self.moment


class Denied(Exception):
    """GitHub's refusal of a request."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


@dataclass
class CommentState:
    """A comment, an inline comment or a review."""

    id: int
    author: str | None
    body: str
    created_at: datetime
    updated_at: datetime
    commit: str
    state: str = "COMMENTED"
    hidden: bool = False
    reactions: dict[str, str] = field(default_factory=dict)  # by login


@dataclass
class PullState:
    number: int
    title: str
    author: str
    branch: str
    head: str
    created_at: datetime
    updated_at: datetime
    body: str = ""
    draft: bool = False
    fork: str | None = None  # `owner/name`
    labels: list[str] = field(default_factory=list)
    comments: list[CommentState] = field(default_factory=list)
    inline_comments: list[CommentState] = field(default_factory=list)
    reviews: list[CommentState] = field(default_factory=list)
    closed_at: datetime | None = None
    merge_commit: str | None = None
    base_at_merge: str | None = None
    undecided_reads: int = 0  # how many more reads show `mergeable` as null


@dataclass
class JobState:
    id: int
    name: str
    conclusion: str
    attempt: int = 1
    log: str = ""
    on_gpus: bool = False
    steps: dict[str, str] = field(default_factory=dict)  # the conclusions of those with a name


@dataclass
class ArtifactState:
    id: int
    name: str
    archive: bytes
    digest: str | None
    created_at: datetime
    expires_at: datetime


@dataclass
class RunState:
    id: int
    repository: str
    head_repository: str
    path: str
    event: str
    branch: str
    sha: str
    title: str
    created_at: datetime
    finishes_at: datetime  # until then it shows as in progress
    conclusions: list[str]  # one for each attempt
    group: str | None = None  # its workflow's concurrency group
    jobs: list[JobState] = field(default_factory=list)
    artifacts: list[ArtifactState] = field(default_factory=list)
    restarts: dict[int, datetime] = field(default_factory=dict)  # when each later attempt began

    @property
    def outcome(self) -> dict[str, str]:
        """The conclusion of each job of the latest attempt."""
        return {job.name: job.conclusion for job in self.jobs if job.attempt == len(self.conclusions)}


@dataclass(frozen=True)
class HubEvent:
    """What would start a workflow."""

    name: str  # such as push, pull_request or repository_dispatch
    action: str
    actor: str
    sha: str
    before: str | None = None
    pull: PullState | None = None
    label: str | None = None
    payload: dict[str, Any] = field(default_factory=dict)  # further fields of `github.event`
