"""How Actions hands a row to its job: the job's template, and the inputs that the sweep workflow gives it."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from sweepgate.core.errors import BadFile
from sweepgate.core.github.expressions import Known, Unsupported, as_text, filled
from sweepgate.core.revision import Revision
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import RepositorySettings, ReuseSettings
from sweepgate.core.text import decode
from sweepgate.core.yaml import parse_yaml, with_text_keys
from sweepgate.execution.shell.script import Script
from sweepgate.execution.shell.syntax import Unreadable
from sweepgate.execution.shell.tokens import header, tokens
from sweepgate.execution.shell.values import INHERITED, Value
from sweepgate.execution.template_steps import EXPRESSION, TemplateSteps, with_holes
from sweepgate.plan.model import bucket, with_defaults
from sweepgate.plan.rows import Row

FOLDER = ".github/workflows/"
Bucket = tuple[str, ...]
Yaml = dict[str, Any]

_BUCKET = re.compile(r"(single_node|multi_node)(?:\[['\"]|\.)(\w+)|\.(\w*evals)\b")
_DECIDES = re.compile(r"[=<>]|contains|With\(")
# They say when a job starts, or whether it is cancelled, and nothing of what it runs.
_SCHEDULING_INPUTS = frozenset({"priority", "queue-token", "skip-queue-pr", "fail-fast"})
# A row may lack these. Any other field that it lacks may be one that only InferenceX's generator writes.
_OPTIONAL_FIELDS = (
    *("router", "kv-p2p-transfer", "kv-offload-backend", "recipe-fingerprint"),
    *("disagg", "run-eval", "eval-only", "eval-conc", "eval-all-concs"),
)


def sweep_workflow(revision: Revision) -> str:
    return FOLDER + load_settings(revision)[ReuseSettings].workflow


@lru_cache(maxsize=256)
def template_text(path: str, data: bytes) -> str:
    """All of a template but its titles, descriptions and comments. Raises `BadFile`."""
    workflow = _parsed(path, data)
    kept = _without(workflow, "name", "run-name", "on", "jobs")
    kept["inputs"] = {name: _without(spec, "description") for name, spec in _inputs(workflow).items()}
    kept["jobs"] = [
        _without(job, "name") | {"steps": [_step(step) for step in _steps(job)]} for job in _jobs(workflow)
    ]
    return json.dumps(kept, sort_keys=True, default=str)


@lru_cache(maxsize=256)
def wiring_text(path: str, data: bytes, templates: tuple[str, ...], buckets: tuple[Bucket, ...]) -> str:
    """What the sweep workflow passes to the templates for rows of these buckets. Raises `BadFile`."""
    passed = (
        [job.get("uses"), _passed(job), job.get("secrets"), _added_to_matrix(job)]
        for template in templates
        for each in buckets
        for job in _callers(_parsed(path, data), template, each)
    )
    return "\n".join(sorted({json.dumps(item, sort_keys=True, default=str) for item in passed}))


def _added_to_matrix(caller: Yaml) -> object:
    return _mapping(_mapping(caller.get("strategy")).get("matrix")).get("include")


def _passed(caller: Yaml) -> Yaml:
    """Less what only a label turns on after which no result is reused. A PR has no say in those labels."""
    labels = load_settings(None)[RepositorySettings].no_reuse_labels
    switches = [f"${{{{ contains(github.event.pull_request.labels.*.name, '{name}') }}}}" for name in labels]
    given = _without(caller.get("with"), *_SCHEDULING_INPUTS)
    return {name: value for name, value in given.items() if value not in switches}


def template_variables(revision: Revision, template: str, row: Row) -> dict[str, Value]:
    """What the template may set each variable to, for this row. Raises `BadFile`."""
    data, sweep = revision.read(template) or b"", sweep_workflow(revision)
    workflow = _parsed(template, data)
    callers = _callers(_parsed(sweep, revision.read(sweep) or b""), template, bucket(row))
    given = {repr(each): each for job in callers for each in _given(workflow, job, row)}
    found = dict.fromkeys(_of_other_steps(template, data), INHERITED)
    for inputs in given.values() or [Known()]:
        for name, text in _environment(template, data):
            found[name] = found.get(name, frozenset()) | _value(text, inputs)
    return steps_of(revision, template).applied_to(found)


@lru_cache(maxsize=32)
def steps_of(revision: Revision, template: str) -> TemplateSteps:
    """With those of the repository's own actions that it uses. Raises `BadFile`."""
    data = revision.read(template) or b""
    steps = [step for job in _jobs(_parsed(template, data)) for step in _steps(job)]
    actions = set[str]()
    for index, step in enumerate(steps, 1):  # it grows
        folder = str(step.get("uses", "")).removeprefix("./").rstrip("/")
        for path in {f"{folder}/action.yml", f"{folder}/action.yaml"} - actions:
            if action := revision.read(path):
                actions.add(path)
                steps[index:index] = _steps(_mapping(_parsed(path, action).get("runs")))
    runs = [str(step["run"]) for step in steps if "run" in step]
    return TemplateSteps(revision, runs, moves=b"working-directory" in data)


@lru_cache(maxsize=32)
def _environment(path: str, data: bytes) -> list[tuple[str, Any]]:
    """The items of a template's `env` blocks, less one that repeats what Actions sets anyway."""
    workflow = _parsed(path, data)
    steps = [step for job in _jobs(workflow) for step in _steps(job)]
    blocks = [_mapping(owner.get("env")) for owner in (workflow, *_jobs(workflow), *steps)]
    return [
        item for block in blocks for item in block.items() if item != ("RUNNER_NAME", "${{ runner.name }}")
    ]


@lru_cache(maxsize=32)
def _of_other_steps(path: str, data: bytes) -> set[str]:
    """The names in `env` blocks that the step which starts the launcher does not get."""
    workflow = _parsed(path, data)
    steps = [step for job in _jobs(workflow) for step in _steps(job)]
    launching = [step for step in steps if "runners/launch_" in str(step.get("run"))] or steps
    given = {
        name for owner in (workflow, *_jobs(workflow), *launching) for name in _mapping(owner.get("env"))
    }
    return {name for name, _ in _environment(path, data)} - given


def _value(written: Any, inputs: Known) -> Value:
    try:
        return frozenset({as_text(_filled(written, {"inputs": inputs}))})
    except Unsupported:  # a secret, or something of the machine or the event
        return with_holes(str(written))


def _filled(written: Any, scope: dict[str, Any]) -> Any:
    """A row's concurrency may have been left open, so nothing is decided by it."""
    if _decides_by_conc(str(written)):
        raise Unsupported(written)
    return filled(written, scope)


@lru_cache(maxsize=1024)
def _decides_by_conc(written: str) -> bool:
    return any("conc" in text and _DECIDES.search(text) for text in EXPRESSION.findall(written))


def _given(template: Yaml, caller: Yaml, row: Row) -> Iterator[Known]:
    """The inputs that can be worked out. A null is taken both as empty and as not given."""
    scope = {"matrix": Known(config=Known(dict.fromkeys(_OPTIONAL_FIELDS) | with_defaults(row)))}
    passed, specs = _mapping(caller.get("with")), _inputs(template)
    inputs, defaults = Known(), {}
    for name, spec in specs.items():
        try:
            default = filled(spec.get("default"), {})
            value = _filled(passed[name], scope) if name in passed else default
            inputs[name] = _typed(value, spec)
            if value is None and default:
                defaults[name] = _typed(default, spec)
        except Unsupported:
            continue
    yield inputs
    if defaults:
        yield Known(inputs | defaults)


def _typed(value: Any, spec: Yaml) -> Any:
    if spec.get("type") == "boolean":
        return value not in (None, False, "", "false")
    return (value or 0) if spec.get("type") == "number" else as_text(value)


def _callers(sweep: Yaml, template: str, wanted: Bucket) -> list[Yaml]:
    """The jobs that may start the template for a row of the bucket. Their matrices say which is whose."""
    jobs = [job for job in _jobs(sweep) if str(job.get("uses", "")).partition("@")[0].endswith(template)]
    own = [job for job in jobs if wanted in _buckets(job)]
    if not own:
        return jobs
    # A canary names no bucket. It is never an eval, and is agentic only if it passes the scenario on.
    canaries = [job for job in jobs if len(wanted) > 1 and not _buckets(job)]
    if "agentic" in wanted:
        canaries = [job for job in canaries if "scenario-type" in _mapping(job.get("with"))]
    return own + canaries


def _buckets(job: Yaml) -> set[Bucket]:
    matrix = str(_mapping(job.get("strategy")).get("matrix")).replace("\\'", "'")
    return {tuple(filter(None, names)) for names in _BUCKET.findall(matrix)}


def _step(step: Yaml) -> Yaml:
    kept = _without(step, "name")
    if isinstance(code := step.get("run"), str) and step.get("shell", "bash") == "bash":
        kept["run"] = _code(code)
    return kept


def _code(text: str) -> object:
    """Actions fills in expressions before bash reads the text, so one in a comment counts too."""
    script = Script("", EXPRESSION.sub("EXPRESSION", text))
    try:
        return [header(script), [token.text for token in tokens(script, ())], EXPRESSION.findall(text)]
    except Unreadable:
        return text


@lru_cache(maxsize=32)
def _parsed(path: str, data: bytes) -> Yaml:
    document = parse_yaml(decode(data, path), path)
    if document.duplicates:
        raise BadFile.of(document.duplicates)
    if document.data is None or isinstance(document.data, dict):
        return _mapping(with_text_keys(document.data))
    return {"text": document.text}


def _inputs(workflow: Yaml) -> dict[str, Yaml]:
    call = _mapping(_mapping(workflow.get("on")).get("workflow_call"))
    return {name: _mapping(spec) for name, spec in _mapping(call.get("inputs")).items()}


def _jobs(workflow: Yaml) -> list[Yaml]:
    return [_mapping(job) for job in _mapping(workflow.get("jobs")).values()]


def _steps(job: Yaml) -> list[Yaml]:
    return [_mapping(step) for step in job["steps"]] if isinstance(job.get("steps"), list) else []


def _without(data: Any, *names: str) -> Yaml:
    return {name: value for name, value in _mapping(data).items() if name not in names}


def _mapping(data: Any) -> Yaml:
    return {str(key): value for key, value in data.items()} if isinstance(data, Mapping) else {}
