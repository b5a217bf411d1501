"""What belongs to a job's execution, beyond what its scripts are seen to run."""

from sweepgate.core.settings import Section


class ExecutionSettings(Section, frozen=True):
    library: str
    always: dict[str, tuple[str, ...]]
    never: tuple[str, ...]
    script_folders: tuple[str, ...]
    recipe_settings: tuple[str, ...]
    recipe_folders: dict[str, str]
    recipe_runner_calls: tuple[str, ...]
    keyed_files: dict[str, str]
    harmless_sources: tuple[str, ...]
    most_evaluated: int
    most_steps: int
