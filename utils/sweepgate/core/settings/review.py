"""What the review rules accept."""

from sweepgate.core.settings import Record, Section


class Patching(Record, frozen=True):
    engine_packages: tuple[str, ...]
    doubtful_packages: tuple[str, ...]
    harness_packages: tuple[str, ...]
    exempt_folders: tuple[str, ...]
    engine_folders: tuple[str, ...]
    harmless_paths: tuple[str, ...]


class Overrides(Record, frozen=True):
    cutting: tuple[str, ...]
    harmless: tuple[str, ...]


class ReviewSettings(Section, frozen=True):
    established_skus: tuple[str, ...]
    engine_organisations: dict[str, str]
    unordered_frameworks: tuple[str, ...]
    registries: tuple[str, ...]
    refresh_words: tuple[str, ...]
    client_calls: tuple[str, ...]
    chat_template_flags: tuple[str, ...]
    overrides: Overrides
    patching: Patching
