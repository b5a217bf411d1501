"""Rewrites a recipe at launch, so that its workers accept a fixed number of drafted tokens."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from sweepgate.core.errors import Refused
from sweepgate.core.findings import Location
from sweepgate.core.scalars import as_number, flag_variable
from sweepgate.core.wording import count
from sweepgate.core.yaml import Document, KeyPath, parse_yaml, read_yaml_file
from sweepgate.execution import engines

Edit = tuple[int, int, str]  # start, end, new text

_WORKER_ENVIRONMENTS = ("prefill_environment", "decode_environment", "aggregated_environment")
_ANCHOR = re.compile(r"(?:&\S+(?:\s|(?<=\s)#.*)+)?")


def inject_file(recipe: Path, framework: str, environment: Mapping[str, str], *, dry: bool = False) -> str:
    """Rewrite the file if the job's environment asks for it, and say what was done."""
    if not flag_variable(environment, engines.INJECT):
        return f"{engines.INJECT} is not true: the recipe is left as it is."
    if any(flag_variable(environment, name) for name in ("EVAL_ONLY", "RUN_EVAL")):
        return "Evals need real acceptance: the recipe is left as it is."
    written = environment.get(engines.INJECT_LENGTH, "")
    length = as_number(written)
    if length is None or not 1 <= length < 100:
        fix = "Set it in the arm's `additional-settings` to the value that `golden` prints."
        raise _refusal(f"{engines.INJECT_LENGTH} must be an acceptance length, not `{written}`.", None, fix)
    text, places = inject(read_yaml_file(recipe), framework, length)
    if not dry:
        recipe.write_bytes(text.encode())
    return f"Acceptance length {length:.2f} {'would be' if dry else 'is'} set in {count(places, 'place')}."


def inject(recipe: Document, framework: str, length: float) -> tuple[str, int]:
    """The recipe's new text, and how many places changed. Every other byte stays."""
    if framework not in engines.INJECTED_FRAMEWORKS:
        fix = f"Write the engine's setting in the recipe, or use {' or '.join(engines.INJECTED_FRAMEWORKS)}."
        raise _refusal(f"Acceptance cannot be injected for `{framework}`.", None, fix)
    vllm = framework.endswith("vllm")
    edits = sorted((_vllm_edits if vllm else _sglang_edits)(recipe, length), reverse=True)
    if not edits:
        missing = "`speculative-config`" if vllm else "worker environment"
        fix = f"Add one, or remove {engines.INJECT} from the arm."
        raise _refusal(f"The recipe has no {missing} to inject into.", Location(recipe.path), fix)
    text = recipe.text
    for start, end, new in edits:
        text = text[:start] + new + text[end:]
    parse_yaml(text, recipe.path)  # a recipe that no longer parses must not be launched
    return text, len(edits)


def _vllm_edits(recipe: Document, length: float) -> Iterator[Edit]:
    for keys, value, start in _written_values(recipe, ("speculative-config", "speculative_config")):
        try:
            config = (json.loads(value) if isinstance(value, str) else value) | engines.vllm_fields(length)
        except (ValueError, TypeError, RecursionError):
            raise _refusal(f"`{keys[-1]}` is not a JSON object.", recipe.at(*keys), "Correct it.") from None
        new = json.dumps(config, separators=(",", ":"))
        source = recipe.text[start : recipe.places[keys].end]
        # A block's span runs on to the next key; what stands between them must stay.
        end = start + len(re.sub(r"(?:\n\s*(?:#.*)?)+\Z", "", source).rstrip())
        yield start, end, "'{}'".format(new.replace("'", "''")) if isinstance(value, str) else new


def _sglang_edits(recipe: Document, length: float) -> Iterator[Edit]:
    pairs = [f'{name}: "{value}"' for name, value in engines.sglang_variables(length).items()]
    newline = "\r\n" if "\r\n" in recipe.text else "\n"
    for keys in recipe.places:
        if keys and keys[-1] in engines.sglang_variables(length):
            fix = f"Remove it, or remove {engines.INJECT} from the arm."
            raise _refusal(f"The recipe already sets {keys[-1]}.", recipe.at(*keys), fix)
    for keys, value, start in _written_values(recipe, _WORKER_ENVIRONMENTS):
        if not isinstance(value, dict):
            raise _refusal(
                f"`{keys[-1]}` is not a mapping.", recipe.at(*keys), "Write `{}` for an empty one."
            )
        if recipe.text[start] == "{":
            yield start + 1, start + 1, ", ".join(pairs) + (", " if value else "")
        else:
            indent = " " * (start - recipe.text.rfind("\n", 0, start) - 1)
            yield start, start, "".join(pair + newline + indent for pair in pairs)


def _written_values(recipe: Document, names: tuple[str, ...]) -> Iterator[tuple[KeyPath, Any, int]]:
    """Values under these keys, and where each starts. An alias is skipped: it follows its anchor."""
    for keys, place in recipe.places.items():
        if "<<" in keys or recipe.text.startswith("*", place.start):
            continue
        value = recipe.data
        for key in keys:
            value = value[key] if isinstance(value, list) else (value or {}).get(key)
        # A zip block holds one value for each of its variants.
        zipped = len(keys) > 1 and isinstance(keys[-1], int) and keys[-2] in names
        if zipped or (keys and keys[-1] in names and not isinstance(value, list)):
            anchor = _ANCHOR.match(recipe.text, place.start)
            yield keys, value, anchor.end() if anchor else place.start


def _refusal(message: str, at: Location | None, fix: str) -> Refused:
    return Refused(message, at, fix=fix, rule="golden-injection")
