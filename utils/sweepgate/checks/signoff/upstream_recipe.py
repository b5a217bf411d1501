"""Check 3: a single-node vLLM or SGLang recipe is documented by its engine's project."""

import re
from collections.abc import Iterator, Sequence

from sweepgate.checks.review.checks import Evidence
from sweepgate.checks.review.subject import Subject
from sweepgate.core.findings import error, human
from sweepgate.core.github.client import GitHub
from sweepgate.core.github.errors import GitHubError
from sweepgate.core.settings.sections import SignoffSettings
from sweepgate.core.wording import listing, quoted
from sweepgate.execution.source_text import code_lines

_FIELDS = ("model", "runner", "precision", "tp", "pp", "ep", "dp-attn")
_FLAG = re.compile(r"--(?:quantization|kv[-_]cache[-_]dtype|[\w-]{1,40}[-_]backend)[= ]+[\w$.{}\"'-]+")
_UNKNOWN = "of unknown state, as GitHub did not show it"
_MOST_LINKS = 10
_END = r"[^\s<>()\[\]`]*"


def recipe_evidence(
    github: GitHub, detail: str, subjects: Sequence[Subject], policy: SignoffSettings
) -> Iterator[Evidence]:
    configs = [subject for subject in subjects if subject.engine and not subject.job.multinode]
    if not configs:
        return
    states = {f"{name}#{number}": _state(github, name, number) for name, number in _pulls(detail, policy)}
    if published := [name for name, state in states.items() if state == "merged"] + _pages(detail, policy):
        links = quoted(published)
        for name in dict.fromkeys(subject.name for subject in configs):
            arms = [subject for subject in configs if subject.name == name]
            yield human("upstream-recipe", f"Compare {links} with `{name}`: {_setup(arms)}.", arms[0].at)
        return
    if states:
        message = "; ".join(f"`{name}` is {state}" for name, state in states.items()) + "."
    elif _other_link(detail, policy):
        message = "The detail section links a branch, a commit or an issue, which is not a published recipe."
    else:
        message = f"The detail section links no upstream recipe for `{configs[0].name}`."
    where = listing((*policy.recipe_repositories, *policy.recipe_pages))
    fix = f"In the detail section, link a merged PR or a published page of {where}."
    severity = human if _UNKNOWN in states.values() else error
    yield severity("upstream-recipe", message, configs[0].at, fix=fix)


def _setup(arms: list[Subject]) -> str:
    """What must agree with the recipe: model, hardware, parallelism, quantisation and kernels."""
    facts = []
    for subject in arms:
        stated = {**subject.arm.config.data, **subject.arm.data} if subject.arm else {}
        facts += [f"{field} {stated[field]}" for field in _FIELDS if stated.get(field)]
        for script in subject.job.scripts:
            lines = code_lines(subject.revision.search_text(script))
            facts += [found for _, line in lines for found in _FLAG.findall(line)]
        for recipe in subject.job.recipes:
            flags = (f"--{keys[-1]} {value.text}" for keys, value in recipe.values.items() if "args" in keys)
            facts += filter(_FLAG.fullmatch, flags)
    return quoted(dict.fromkeys(facts), 20)


def _pulls(detail: str, policy: SignoffSettings) -> list[tuple[str, int]]:
    found = (
        (name, int(number))
        for name in policy.recipe_repositories
        for number in re.findall(
            rf"(?:https://github\.com/|(?<![\w./-])){re.escape(name)}(?:/pull/| ?#)(\d{{1,9}})",
            detail,
            re.IGNORECASE,
        )
    )
    return list(dict.fromkeys(found))[:_MOST_LINKS]


def _pages(detail: str, policy: SignoffSettings) -> list[str]:
    """Pages below a site's root: the root itself documents no recipe."""
    patterns = (rf"https?://{re.escape(site)}/\w{_END}" for site in policy.recipe_pages)
    return [url.rstrip(".,;") for pattern in patterns for url in re.findall(pattern, detail)][:_MOST_LINKS]


def _other_link(detail: str, policy: SignoffSettings) -> bool:
    return any(f"{name}/".casefold() in detail.casefold() for name in policy.recipe_repositories)


def _state(github: GitHub, repository: str, number: int) -> str:
    try:
        pull = github.at(repository).pull(number)
    except GitHubError:
        return _UNKNOWN
    if pull.merged:
        return "merged"
    return "closed, not merged" if pull.state == "closed" else "open, not merged"
