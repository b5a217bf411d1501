"""Rendering for comments and step summaries. Whatever a PR wrote stays text."""

import re

from sweepgate.core.findings import Finding
from sweepgate.core.output import Block, Outcome, Table, Verbatim
from sweepgate.core.output.text import table_text

_ACTIVE = re.compile(r"[\\`*_\[\]|~$]|^[#+=-]|(?<=^\d)[.)]")
_CODE_SPAN = re.compile(r"`([^`|\\]+)`")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@\u200b"})


def escape(text: str) -> str:
    """One line that shows as typed: no markup, link syntax, HTML or mention."""
    one_line = " ".join(text.splitlines())
    return _ACTIVE.sub(lambda found: f"\\{found[0]}", one_line).translate(_ENTITIES)


def prose(text: str) -> str:
    """As `escape`, but simple `code spans` are kept; nothing in one is active."""
    parts = _CODE_SPAN.split(" ".join(text.splitlines()))
    return "".join(f"`{part}`" if index % 2 else escape(part) for index, part in enumerate(parts))


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def render(outcome: Outcome) -> str:
    findings = "\n".join(map(_finding, outcome.findings))
    return "\n\n".join(part for part in (findings, *map(block_markdown, outcome.blocks)) if part)


def block_markdown(block: Block) -> str:
    if isinstance(block, Verbatim):
        return fenced(block.text)
    if isinstance(block, str):
        return "  \n".join(map(prose, block.splitlines()))
    rows = [[prose(cell) if isinstance(cell, str) else cell for cell in row] for row in block.rows]
    title = f"**{prose(block.title)}**\n\n" if block.title else ""
    return title + table_text(Table([prose(header) for header in block.headers], rows), "pipe")


def _finding(finding: Finding) -> str:
    place = f" {escape(str(finding.location))}:" if finding.location else ""
    fix = f"  \n  Fix: {prose(finding.fix)}" if finding.fix else ""
    return f"- **{finding.severity}**{place} {prose(finding.message)} (`{finding.rule}`){fix}"
