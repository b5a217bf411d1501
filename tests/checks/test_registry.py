import ast
import sys

import pytest

from sweepgate.checks import registry, validate
from sweepgate.checks.review import rules
from sweepgate.checks.rules_page import rule_groups, rules_text
from sweepgate.core.findings import Severity
from sweepgate.reuse.decision import Cause
from tests.support import PROJECT

RULES = [rule for group in rule_groups() for rule in group.rules]
NEW_RULE = """
from sweepgate.checks.registry import {decorator}
from sweepgate.core.findings import error

@{decorator}("no-scratch", error, reason="It is clutter.", remedy="Delete it."{more})
def no_scratch(subject):
    if "scratch.txt" in subject.change.paths:
        yield error("no-scratch", "A scratch file is added.")
"""


def reported(tree):
    """The ids in a module's findings and failures, with the severity where the call shows it."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]).endswith(("RULE", "default_rule")):
            yield node.value, None
        elif isinstance(node, ast.Call):
            yield from ((keyword.value, None) for keyword in node.keywords if keyword.arg == "rule")
            if (name := getattr(node.func, "id", None)) in list(Severity):
                yield node.args[0], name
            elif name == "severity" or isinstance(node.func, ast.IfExp):
                yield from ((argument, None) for argument in node.args[:1])


@pytest.fixture(scope="module")
def emitted():
    trees = (ast.parse(path.read_bytes()) for path in (PROJECT / "utils/sweepgate").rglob("*.py"))
    found = [pair for tree in trees for pair in reported(tree)]
    literal = {
        (node.value, severity) for node, severity in found if isinstance(getattr(node, "value", None), str)
    }
    # An obstacle is reported under its cause, but a bad changelog under the rules that it breaks.
    return literal | {(cause.value, None) for cause in Cause if cause is not Cause.BAD_CHANGELOG}


def test_every_id_in_the_source_is_described_once_and_none_is_stale(emitted):
    assert sorted(rule.id for rule in RULES) == sorted({rule_id for rule_id, _ in emitted})


def test_a_rule_reports_only_with_the_severities_that_it_states(emitted):
    stated = {(rule.id, severity) for rule in RULES for severity in (*rule.severities, None)}
    assert emitted - stated == set()


@pytest.mark.parametrize(
    ("package", "decorator", "more", "tasks"),
    [
        (validate, "rule", "", ["validate", "gate"]),
        (rules, "review_rule", ', nothing_to_check="No file."', ["validate", "gate", "review"]),
    ],
)
def test_a_new_rule_is_one_decorated_function(repo, tmp_path, monkeypatch, package, decorator, more, tasks):
    (folder := tmp_path / "new-rules").mkdir()
    (folder / "no_scratch.py").write_text(NEW_RULE.format(decorator=decorator, more=more))
    monkeypatch.setattr(package, "__path__", [*package.__path__, str(folder)])
    monkeypatch.setattr(registry, "_VALIDATE_RULES", list(registry._VALIDATE_RULES))
    monkeypatch.setattr(registry, "_REVIEW_RULES", list(registry._REVIEW_RULES))
    monkeypatch.setenv("SWEEPGATE_CACHE_DIR", str(tmp_path / "cache"))
    repo.write({"scratch.txt": "a"})
    try:
        for task in tasks:
            result = repo.run(task, "--base", "HEAD", "--format", "json")
            assert (result.code, [found["rule"] for found in result.json["findings"]]) == (1, ["no-scratch"])
        assert "| `no-scratch` | error | It is clutter. | Delete it. |" in rules_text()
    finally:
        sys.modules.pop(f"{package.__name__}.no_scratch", None)
