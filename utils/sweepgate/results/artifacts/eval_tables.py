"""The eval aggregate as the Markdown tables of a job summary."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from tabulate import tabulate

from sweepgate.core.output.render import escape
from sweepgate.core.scalars import as_number, as_text

_Fields = Mapping[str, Any]
_SETUP = {
    "Model Prefix": "model_prefix",
    "Hardware": "hw",
    "Framework": "framework",
    "Precision": "precision",
    "Spec Decode": "spec_decoding",
    "ISL": "isl",
    "OSL": "osl",
}
_SINGLE_NODE = {"TP": "tp", "EP": "ep", "Conc": "conc", "DP Attention": "dp_attention"}
_ROLE = {"TP": "tp", "EP": "ep", "DP Attn": "dp_attention", "Workers": "num_workers"}
_MULTI_NODE = {
    f"{role.title()} {header}": f"{role}_{field}"
    for role in ("prefill", "decode")
    for header, field in _ROLE.items()
} | {"Conc": "conc"}
_SCORES = {"Score": "score", "EM Strict": "em_strict", "EM Flexible": "em_flexible"}
_RESULT = {"Task": "task", **_SCORES, "N (eff)": "n_eff", "Model": "model"}
_PLAIN_NAME = re.compile(r"[^\W_][\w.,:=/+-]*")


def eval_tables(rows: Sequence[_Fields], *, by_hardware: bool) -> str:
    if not rows:
        return "> No eval results found to summarize."
    tables = []
    for title, multinode, topology in (("Single", False, _SINGLE_NODE), ("Multi", True, _MULTI_NODE)):
        if chosen := [row for row in rows if row["is_multinode"] is multinode]:
            order = [*_SETUP.values(), *topology.values()][1 if by_hardware else 0 :]
            chosen.sort(key=lambda row: [_order(row[field]) for field in order if "dp_" not in field])
            columns = _SETUP | topology | _RESULT
            cells = [[_cell(row, field) for field in columns.values()] for row in chosen]
            tables.append(f"### {title}-Node Eval Results\n\n{tabulate(cells, list(columns), 'github')}")
    return "\n\n\n".join(tables)


def _order(value: object) -> tuple[int, str]:
    return (value, "") if isinstance(value, int) else (0, as_text(value))


def _cell(row: _Fields, field: str) -> object:
    value = row[field]
    if field in _SCORES.values():
        score, spread = as_number(value), as_number(row[f"{field}_se"])
        return "N/A" if score is None else f"{score:.2%}" + ("" if spread is None else f" ±{spread:.2%}")
    if isinstance(value, int):
        return value
    text = as_text(value).upper() if field in ("framework", "precision") else as_text(value)
    return text if _PLAIN_NAME.fullmatch(text) else escape(text)
