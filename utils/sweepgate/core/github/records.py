"""What GitHub tells us, cut down to the fields that we use. They keep the API's names."""

from collections.abc import Iterable
from datetime import datetime
from typing import Annotated, Generic, TypeVar

from msgspec import Meta, Struct

T = TypeVar("T")
Time = Annotated[datetime, Meta(tz=True)]


class CappedList(list[T], Generic[T]):
    """A list that GitHub caps. Unless it is `complete`, absence from it proves nothing."""

    def __init__(self, items: Iterable[T], total: int | None, cap: int) -> None:
        super().__init__(items)
        self.complete = len(self) < cap if total is None else len(self) >= total


class Record(Struct, frozen=True):
    pass


class User(Record, frozen=True):
    login: str
    type: str = "User"


class Authored(Record, frozen=True, kw_only=True):
    user: User | None = None  # None once the account is deleted
    author_association: str | None = None  # a relationship, not a permission
    html_url: str = ""
    body: str | None = None

    @property
    def author(self) -> str:
        return self.user.login if self.user else ""

    @property
    def by_bot(self) -> bool:
        return self.user is not None and self.user.type == "Bot"

    @property
    def text(self) -> str:
        return self.body or ""


class Repository(Record, frozen=True):
    full_name: str
    default_branch: str | None = None

    def is_named(self, name: str) -> bool:
        return self.full_name.casefold() == name.casefold()


class Branch(Record, frozen=True):
    ref: str
    sha: str
    repo: Repository | None = None  # None once a fork is deleted


def _same_repository(one: Branch, other: Branch) -> bool:
    return bool(one.repo and other.repo and one.repo.is_named(other.repo.full_name))


class Label(Record, frozen=True):
    name: str


class Pull(Authored, frozen=True):
    number: int
    state: str
    head: Branch
    base: Branch
    created_at: Time
    title: str = ""
    draft: bool = False
    labels: tuple[Label, ...] = ()
    closed_at: Time | None = None
    merged_at: Time | None = None
    merge_commit_sha: str | None = None  # a trial merge until the PR is merged
    # Only `GitHub.pull` gives the rest; lists leave it out.
    mergeable: bool | None = None  # None while GitHub works it out
    mergeable_state: str = "unknown"
    commits: int | None = None
    changed_files: int | None = None

    @property
    def merged(self) -> bool:
        return self.merged_at is not None

    @property
    def label_names(self) -> list[str]:
        return [label.name for label in self.labels]

    @property
    def from_fork(self) -> bool:
        return not _same_repository(self.head, self.base)


class PullFile(Record, frozen=True):
    filename: str
    status: str
    previous_filename: str | None = None


class Minimized(Record, frozen=True):
    reason: str | None = None


class Comment(Authored, frozen=True):
    """In a PR's conversation, or on a line of its diff."""

    id: int
    created_at: Time
    updated_at: Time
    minimized: Minimized | None = None

    @property
    def hidden(self) -> bool:
        return self.minimized is not None

    @property
    def edited(self) -> bool:
        return self.updated_at > self.created_at


class Reaction(Authored, frozen=True):
    content: str  # such as `+1` or `-1`


class PullReview(Authored, frozen=True):
    id: int
    state: str  # APPROVED, CHANGES_REQUESTED, COMMENTED, DISMISSED or PENDING
    submitted_at: Time | None = None


class RunProgress(Record, frozen=True, kw_only=True):
    """Anything that starts and ends: a run, a job, a step or a check."""

    status: str | None = None
    conclusion: str | None = None

    @property
    def finished(self) -> bool:
        return self.status == "completed"

    @property
    def succeeded(self) -> bool:
        return self.conclusion == "success"

    @property
    def skipped(self) -> bool:
        return self.conclusion == "skipped"

    @property
    def failed(self) -> bool:
        """It ended badly in any way: failure, cancellation, a timeout."""
        return self.finished and self.conclusion not in ("success", "skipped", "neutral")


class WorkflowRun(RunProgress, frozen=True):
    id: int
    event: str
    path: str
    head_sha: str
    created_at: Time
    head_branch: str | None = None
    head_repository: Repository | None = None
    run_attempt: int = 1
    run_started_at: Time | None = None
    name: str | None = None
    display_title: str = ""
    check_suite_id: int | None = None
    html_url: str = ""

    @property
    def workflow(self) -> str:
        """The workflow's file name. `path` may have `owner/repo/` before it and `@ref` after it."""
        return self.path.partition("@")[0].rpartition("/")[2]


class Step(RunProgress, frozen=True):
    name: str


class WorkflowJob(RunProgress, frozen=True):
    id: int
    name: str
    html_url: str | None = None
    steps: tuple[Step, ...] = ()
    labels: tuple[str, ...] = ()  # of the runner that it asks for


class Artifact(Record, frozen=True):
    id: int
    name: str
    expired: bool
    size_in_bytes: int = 0
    digest: str | None = None  # `sha256:<hex>`
    created_at: Time | None = None
    expires_at: Time | None = None


class CheckSuite(Record, frozen=True):
    id: int


class CheckRun(RunProgress, frozen=True):
    id: int
    name: str
    html_url: str | None = None
    check_suite: CheckSuite | None = None  # a workflow run has one of its own


class CommitStatus(Record, frozen=True):
    context: str
    state: str  # error, failure, pending or success
    description: str | None = None
    target_url: str | None = None
