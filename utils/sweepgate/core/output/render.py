"""An outcome as text for a terminal, or as Markdown. Whatever a PR wrote stays text."""

import re

from sweepgate.core.findings import Finding
from sweepgate.core.output import Block, Outcome, Table, Verbatim

_ACTIVE = re.compile(r"[\\`*_\[\]|~$]|^[#+=-]|(?<=^\d)[.)]")
_CODE_SPAN = re.compile(r"`([^`|\\]+)`")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@\u200b"})


def as_text(outcome: Outcome) -> str:
    findings = "\n".join(map(_finding_text, outcome.findings))
    return "\n\n".join(part for part in (findings, *map(_block_text, outcome.blocks)) if part)


def _finding_text(finding: Finding) -> str:
    place = f"{finding.location}: " if finding.location else ""
    lines = [f"{place}{finding.severity}: {finding.message} [{finding.rule}]"]
    lines += [f"see also {location}" for location in finding.related]
    if finding.fix:
        lines.append(f"fix: {finding.fix}")
    return "\n".join(lines).replace("\n", "\n    ")


def _block_text(block: Block) -> str:
    if isinstance(block, Table):
        return "\n".join(filter(None, (block.title, table_text(block, "simple"))))
    return block.text.rstrip("\n") if isinstance(block, Verbatim) else block


def table_text(table: Table, style: str) -> str:
    from tabulate import tabulate

    # Numbers are aligned but never reformatted: `1.10` may be a version and `1e5` a commit.
    columns = zip(*table.rows, strict=True)
    align = ["right" if all(type(cell) in (int, float) for cell in cells) else "left" for cells in columns]
    rows = [["" if cell is None else str(cell) for cell in row] for row in table.rows]
    return tabulate(rows, table.headers, tablefmt=style, disable_numparse=True, colalign=align or None)


def escape(text: str) -> str:
    """One line that shows as typed: no markup, link syntax, HTML or mention."""
    one_line = " ".join(text.splitlines())
    return _ACTIVE.sub(lambda found: f"\\{found[0]}", one_line).translate(_ENTITIES)


def prose(text: str) -> str:
    """As `escape`, but simple `code spans` are kept; nothing in one is active."""
    parts = _CODE_SPAN.split(" ".join(text.splitlines()))
    return "".join(f"`{part}`" if index % 2 else escape(part) for index, part in enumerate(parts))


def fenced(text: str) -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall(r"`+", text))])
    return f"{fence}\n{text.rstrip()}\n{fence}"


def as_markdown(outcome: Outcome) -> str:
    findings = "\n".join(map(_finding_markdown, outcome.findings))
    return "\n\n".join(part for part in (findings, *map(block_markdown, outcome.blocks)) if part)


def block_markdown(block: Block) -> str:
    if isinstance(block, Verbatim):
        return fenced(block.text)
    if isinstance(block, str):
        return "  \n".join(map(prose, block.splitlines()))
    rows = [[prose(cell) if isinstance(cell, str) else cell for cell in row] for row in block.rows]
    title = f"**{prose(block.title)}**\n\n" if block.title else ""
    return title + table_text(Table([prose(header) for header in block.headers], rows), "pipe")


def _finding_markdown(finding: Finding) -> str:
    place = f" {escape(str(finding.location))}:" if finding.location else ""
    fix = f"  \n  Fix: {prose(finding.fix)}" if finding.fix else ""
    return f"- **{finding.severity}**{place} {prose(finding.message)} (`{finding.rule}`){fix}"
