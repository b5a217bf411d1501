"""Rendering for a terminal."""

from sweepgate.core.findings import Finding
from sweepgate.core.output import Block, Outcome, Table, Verbatim


def render(outcome: Outcome) -> str:
    findings = "\n".join(map(finding_text, outcome.findings))
    return "\n\n".join(part for part in (findings, *map(_block, outcome.blocks)) if part)


def finding_text(finding: Finding) -> str:
    place = f"{finding.location}: " if finding.location else ""
    lines = [f"{place}{finding.severity}: {finding.message} [{finding.rule}]"]
    lines += [f"see also {location}" for location in finding.related]
    lines += [f"fix: {finding.fix}"] if finding.fix else []
    return "\n".join(lines).replace("\n", "\n    ")


def _block(block: Block) -> str:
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
