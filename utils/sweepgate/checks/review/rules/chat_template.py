"""Check 9: speculation is measured on prompts in the chat format, as drafting depends on it."""

import re
from collections.abc import Iterator

from sweepgate.checks.registry import review_rule
from sweepgate.checks.review.checks import Evidence, Passed
from sweepgate.checks.review.scope import Scope
from sweepgate.checks.review.subject import Subject
from sweepgate.core.findings import error, human
from sweepgate.core.scalars import as_boolean
from sweepgate.execution.recipes import Recipe, files_named_in
from sweepgate.execution.runs import JobCommand
from sweepgate.execution.source_text import code_text

_VARIABLE = "USE_CHAT_TEMPLATE"
_DEFAULT = re.compile(rf"\$\{{{_VARIABLE}:?[-=](\w+)\}}")


@review_rule(
    "chat-template",
    error,
    human,
    reason="Speculation accepts differently on prompts that lack the chat format.",
    remedy="Pass `--use-chat-template`, or set `use_chat_template: true`.",
    nothing_to_check="No changed config speculates.",
    number=9,
    of_subjects=True,
)
def check(scope: Scope) -> Iterator[Evidence]:
    return scope.each_subject(_judge)


def _judge(scope: Scope, subject: Subject) -> Iterator[Evidence]:
    if not subject.speculates:
        return
    if subject.agentic:
        yield Passed(f"`{subject.name}` is agentic, and the replay client uses the chat endpoint.")
    elif subject.job.uses_recipe:
        yield from subject.unreadable_recipe("chat-template", "chat template")
        runs = zip(subject.job.recipes, subject.job.speculative_runs, strict=True)
        yield from (_judge_recipe(subject, recipe) for recipe, run in runs if run.speculations)
    else:
        calls = list(_client_calls(scope, subject))
        if not all(_applies_template(scope, call) for call in calls) and _never_drafts(subject):
            return  # `label-mismatch` reports that
        yield from (_judge_call(scope, subject, call) for call in calls)
        if not calls:
            message = f"`{subject.name}` speculates, but no call of the load generator is found."
            yield human(
                "chat-template", message, subject.at, fix="Check that its client applies the template."
            )


def _never_drafts(subject: Subject) -> bool:
    job = subject.job
    if job.multinode or not job.started_scripts:
        return False
    facts = [job.facts(server).speculation for run in job.serving_runs() for server in run.servers]
    return bool(facts) and all(fact and not fact.value for fact in facts)


def _judge_recipe(subject: Subject, recipe: Recipe) -> Evidence:
    if subject.job.is_direct and not recipe.get("benchmark", "use_chat_template"):
        return _judge_client_variable(subject, recipe)
    setting, fix = recipe.get("benchmark", "use_chat_template"), "Set `benchmark.use_chat_template: true`."
    applied = as_boolean(setting.data) if setting else None
    if applied:
        return Passed(f"`{subject.name}` sets `use_chat_template`.")
    if setting and applied is False:
        return error(
            "chat-template", f"`{subject.name}` speculates with the template off.", setting.at, fix=fix
        )
    kind = recipe.get("benchmark", "type")
    message = f"`{subject.name}` speculates, and leaves the chat template to srt-slurm's default."
    return human("chat-template", message, kind.at if kind else recipe.at, fix=fix)


def _judge_client_variable(subject: Subject, recipe: Recipe) -> Evidence:
    """The repository's own client takes a variable, from the recipe, its launcher or the script's default."""
    setting, fix = recipe.get("benchmark", "env", _VARIABLE), f"Set `benchmark.env.{_VARIABLE}` to `true`."
    command = recipe.get("benchmark", "command")
    if setting:
        given, at = {setting.text}, setting.at
    else:
        scripts = files_named_in(subject.revision, command.text if command else "")
        given = {text for path in scripts for text in _DEFAULT.findall(code_text(subject.revision, path))}
        at = command.at if command else recipe.at
    applied = set(map(as_boolean, given))
    if applied == {True}:
        return Passed(f"The client of `{subject.name}` gets `{_VARIABLE}`.")
    if applied == {False}:
        return error("chat-template", f"`{subject.name}` speculates with the template off.", at, fix=fix)
    message = f"`{subject.name}` speculates, and its client is not seen to apply the chat template."
    return human("chat-template", message, at, fix=fix)


def _client_calls(scope: Scope, subject: Subject) -> Iterator[JobCommand]:
    """Those of the jobs that speculate."""
    names = scope.settings.client_calls
    for path in subject.job.scripts:
        if any(name in code_text(subject.revision, path) for name in names):
            overall = subject.job.overall_run(path)
            calls = [call for call in overall.commands if call.name in names]
            # What every branch passes, every row passes.
            settled = all(_applies_template(scope, call) for call in calls)
            runs = [overall] if settled else subject.job.runs(path)
            for run in [run for run in runs if run.speculations] or runs:
                yield from (call for call in run.commands if call.name in names)


def _applies_template(scope: Scope, call: JobCommand) -> bool:
    return any(word.sure and word.values <= set(scope.settings.chat_template_flags) for word in call.words)


def _judge_call(scope: Scope, subject: Subject, call: JobCommand) -> Evidence:
    flags = set(scope.settings.chat_template_flags)
    if _applies_template(scope, call):
        return Passed(f"`{subject.name}` applies the chat template.")
    at, fix = call.at, f"Pass `{scope.settings.chat_template_flags[0]}` to `{call.name}`."
    if any(word.values & flags or word.may_be_anything for word in call.words[1:]):
        message = f"`{subject.name}` speculates, and the chat template may not reach `{call.name}`."
        return human("chat-template", message, at, fix=fix)
    return error("chat-template", f"`{subject.name}` speculates without the chat template.", at, fix=fix)
