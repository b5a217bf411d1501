"""What a sign-off must show, and what the bot says."""

from sweepgate.core.settings import Record, Section


class Topic(Record, frozen=True):
    check: int
    box: tuple[str, ...]
    excuse: tuple[str, ...] = ()


class SignoffSettings(Section, frozen=True):
    phrase: str
    checklist: str
    status_context: str
    lanes: dict[str, tuple[str, ...]]
    recipe_repositories: tuple[str, ...]
    recipe_pages: tuple[str, ...]
    topics: tuple[Topic, ...]
    reasons_box: tuple[str, ...]
    reminder_paths: tuple[str, ...]
    preferred_label: str
    thorough_label: str
    report_urls: tuple[str, ...]
