"""All the configs of a revision. Nothing is parsed until it is asked for."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property

from sweepgate.core.cache import cached
from sweepgate.core.change import Change
from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Finding, error, warning
from sweepgate.core.layout import MASTER_PATH
from sweepgate.core.revision import Revision
from sweepgate.core.settings import Settings, load_settings
from sweepgate.core.settings.sections import ConfigSettings
from sweepgate.core.text import decode
from sweepgate.core.yaml import Document, parse_yaml
from sweepgate.plan.configs.config import Config, ConfigBlock, split_blocks
from sweepgate.plan.configs.patterns import is_pattern, selects
from sweepgate.plan.configs.runners import Runners
from sweepgate.plan.recipes import Recipes

CONFIG_FOLDER, OLD_CONFIG_FOLDER = "configs", ".github/configs"


class Catalog:
    def __init__(
        self,
        masters: Sequence[str],
        runners_path: str,
        read: Callable[[str], bytes | None],
        settings: Callable[[], Settings] = Settings,
    ) -> None:
        self.settings = settings
        self.recipes = Recipes(read, settings)
        self.masters = masters
        self.runners_path = runners_path
        self.faults: list[Finding] = []  # of whole files, and keys given twice
        self.unreadable: list[Finding] = []  # those of `faults` that hide a file's configs
        self._read = read
        self._configs: dict[str, Config] = {}
        for path in masters:
            try:
                for block in split_blocks(decode(read(path) or b"", path), path):
                    self._add(block)
            except BadFile as fault:
                self.faults += fault.findings
                self.unreadable += fault.findings

    @property
    def keys(self) -> list[str]:
        """Files in name order, configs in file order."""
        return list(self._configs)

    @property
    def old_layout(self) -> bool:
        return self.runners_path.startswith(OLD_CONFIG_FOLDER)

    @cached_property
    def extra_fields(self) -> tuple[str, ...]:
        return extra_fields(self.settings)

    def get(self, key: str) -> Config | None:
        """None if there is no such config. Raises `BadFile` if an unreadable file might hold it."""
        if key not in self._configs and self.unreadable:
            raise BadFile.of(self.unreadable)
        return self._configs.get(key)

    def __getitem__(self, key: str) -> Config:
        return self._configs[key]

    def __contains__(self, key: str) -> bool:
        return key in self._configs

    def matching(self, pattern: str) -> list[str]:
        """The keys that a key or a pattern with `*` and `?` selects."""
        if not is_pattern(pattern):
            return [pattern] if pattern in self._configs else []
        return [key for key in self._configs if selects(pattern, key)]

    def all(self) -> list[Config]:
        """Every config that can be expanded; the faulty ones are left out."""
        sound = []
        for config in self._preloaded:
            with suppress(BadFile):
                if config.data:
                    sound.append(config)
        return sound

    @cached_property
    def runners(self) -> Runners:
        data = self._read(self.runners_path)
        if data is None:
            return Runners(Document(self.runners_path, "", data={"labels": {}}))
        return Runners(parse_yaml(decode(data, self.runners_path), self.runners_path))

    @cached_property
    def _preloaded(self) -> list[Config]:
        for path in self.masters:
            _preload(
                [config.block for config in self._configs.values() if config.path == path], self._read(path)
            )
        return list(self._configs.values())

    def _add(self, block: ConfigBlock) -> None:
        earlier = self._configs.get(block.key)
        if earlier and _equal(earlier.block, block):
            message = f"`{block.key}` is defined twice, with the same value."
            related = [earlier.at()]
            self.faults.append(
                warning("duplicate-key", message, block.at, fix="Remove one.", related=related)
            )
        elif earlier:
            message = (
                f"`{block.key}` is defined twice, here and at {earlier.at()}; only the last would count."
            )
            fix = "Rename or remove one of them."
            self.faults.append(error("duplicate-key", message, block.at, fix=fix, related=[earlier.at()]))
        self._configs[block.key] = Config(block)


def extra_fields(settings: Callable[[], Settings]) -> tuple[str, ...]:
    try:
        return settings()[ConfigSettings].extra_fields
    except BadFile:
        return ()  # The fault is reported as the settings', not once for each config.


def allowed_fields(change: Change) -> tuple[str, ...]:
    """The base's extra fields, so that a PR cannot excuse its own misspelling."""
    return extra_fields(lambda: load_settings(change.base))


def load_configs(revision: Revision) -> Catalog:
    return revision.once(_load)


def changed_keys(before: Revision, after: Revision) -> list[str]:
    """Keys of `after` that are new, or that differ from `before` once parsed."""
    old, new = load_configs(before), load_configs(after)
    return [
        key for key in edited_keys(old, new) if key not in old or not _equal(old[key].block, new[key].block)
    ]


def edited_keys(old: Catalog, new: Catalog) -> list[str]:
    """Keys of `new` whose text, or the text of an anchor they may use, is not as in `old`."""
    blocks = {key: new[key].block for key in new.keys}
    edited = {key for key, block in blocks.items() if key not in old or old[key].block.text != block.text}
    touched = [blocks[key] for key in edited] + [
        old[key].block for key in old.keys if key in edited or key not in new
    ]
    anchors_touched = any("&" in block.text for block in touched)
    return [
        key for key, block in blocks.items() if key in edited or (anchors_touched and not block.stands_alone)
    ]


def _load(revision: Revision) -> Catalog:
    paths = sorted(filter(MASTER_PATH.fullmatch, revision.entries))
    current = [path for path in paths if path.startswith(CONFIG_FOLDER)]
    folder = OLD_CONFIG_FOLDER if paths and not current else CONFIG_FOLDER
    return Catalog(current or paths, f"{folder}/runners.yaml", revision.read, lambda: load_settings(revision))


def _preload(blocks: list[ConfigBlock], file: bytes | None) -> None:
    """Fill in a whole file's blocks from the cache; one that cannot be parsed is left to fail when used."""

    def parse() -> dict[str, object]:
        parsed = {}
        for block in blocks:
            with suppress(BadFile):
                parsed[block.key] = block.data
        return parsed

    parsed = cached("configs", [file or b"", *(block.key for block in blocks)], parse)
    for block in blocks:
        if block.key in parsed:
            block.data = parsed[block.key]


def _equal(one: ConfigBlock, other: ConfigBlock) -> bool:
    try:
        return bool(one.data == other.data)
    except BadFile:
        return False
