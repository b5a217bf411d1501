"""The flags that several tasks share, and conversions of a flag's text that say clearly what is wrong."""

from typing import Annotated, overload

from sweepgate.core.errors import CannotCheck
from sweepgate.core.scalars import as_number, as_positive

Text = str | None
Texts = list[str] | None  # a flag that may be repeated

Admin = Annotated[bool, "With --publish: merge past branch policy, never past a failing or pending check."]
Base = Annotated[Text, "The ref to compare with (default: the default branch)."]
Db = Annotated[
    Text, "A SQLite file, or postgresql://USER@HOST/NAME (default: SWEEPGATE_DATABASE_URL, else results.db)."
]
EvalsOnly = Annotated[bool, "Only the default evals."]
Head = Annotated[Text, "The ref to look at (default: the working tree, with uncommitted edits)."]
NoMerge = Annotated[bool, "With --publish: stop at a green PR."]
Notes = Annotated[bool, "Also list the faults that the base already had."]
PostComment = Annotated[bool, "Post the comment. Without it, the comment is only shown."]
Pr = Annotated[Text, "The PR's number."]
Repo = Annotated[Text, "The GitHub repository, as owner/name (default: GITHUB_REPOSITORY, else origin)."]
Since = Annotated[Text, "A ref whose plan has run: say which points run again, which are reused, and why."]
Rows = Annotated[bool, "List every row, not just the totals."]
Wait = Annotated[str, "Seconds that each wait may take (default: 1800). Running again resumes."]


def required(flag: str, value: str | None) -> str:
    if not value:
        raise CannotCheck(f"`--{flag}` is required.", fix="Add `--help` to see the task's flags.")
    return value


@overload
def number(flag: str, value: str) -> int: ...
@overload
def number(flag: str, value: None) -> None: ...
def number(flag: str, value: str | None) -> int | None:
    """A positive whole number. `#12` counts, as people write PR numbers so."""
    if value is None:
        return None
    if (result := as_positive(value.strip().removeprefix("#"))) is None:
        raise CannotCheck(f"`--{flag}` takes a positive whole number, not `{value}`.")
    return result


def required_number(flag: str, value: str | None) -> int:
    return number(flag, required(flag, value))


def amount(flag: str, value: str) -> float:
    """A finite number that is not negative."""
    if (result := as_number(value)) is None or result < 0:
        raise CannotCheck(f"`--{flag}` takes a number that is not negative, not `{value}`.")
    return result
