"""The tables of docs/rules.md, from the registry and rules.yaml."""

from pathlib import Path
from typing import NamedTuple

from sweepgate.checks.registry import Rule, review_rules, validate_rules
from sweepgate.core.findings import Severity
from sweepgate.core.text import decode
from sweepgate.core.yaml import parse_yaml


class RuleGroup(NamedTuple):
    name: str
    title: str
    about: str
    rules: list[Rule]


def rule_groups() -> list[RuleGroup]:
    path = Path(__file__).with_name("rules.yaml")
    decorated = {
        "validate": [found.rule for found in validate_rules() if found.rule],
        "review": [found.rule for found in review_rules()],
    }
    groups = []
    for name, group in parse_yaml(decode(path.read_bytes(), path.name), path.name).data.items():
        described = [
            Rule(rule_id, tuple(map(Severity, text["severity"])), text["reason"], text["remedy"])
            for rule_id, text in group.get("rules", {}).items()
        ]
        groups.append(
            RuleGroup(name, group["title"], group["about"], sorted(described + decorated.get(name, [])))
        )
    return groups


def settable_rules() -> list[str]:
    """Those whose level the settings may give: the rules of `validate`, the gate and `review`."""
    groups = (
        group for group in rule_groups() if group.name in ("validate", "changelog", "configs", "review")
    )
    return [rule.id for group in groups for rule in group.rules]


def rules_text() -> str:
    lines = []
    for group in rule_groups():
        lines += [f"## {group.title}", "", group.about, ""]
        lines += ["| Rule | Severity | Reason | Remedy |", "| --- | --- | --- | --- |"]
        for rule in group.rules:
            lines.append(f"| `{rule.id}` | {', '.join(rule.severities)} | {rule.reason} | {rule.remedy} |")
        lines.append("")
    return "\n".join(lines)
