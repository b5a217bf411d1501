"""Add a queue priority and a queue token to every row of a plan."""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

from sweepgate.core import limits
from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Location
from sweepgate.core.layout import PRIORITY_PATH
from sweepgate.core.text import check_size, decode, read_file
from sweepgate.core.yaml import read_yaml_file
from sweepgate.plan.priority import Policy, Queue
from sweepgate.scripts.runner import positive, run_script


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--input", type=Path, help="the plan (default: stdin)")
    parser.add_argument("--policy", type=Path, default=Path(PRIORITY_PATH))
    parser.add_argument("--event-name", default="")
    parser.add_argument("--labels-json", default="[]", help="the PR's labels, as a JSON list")
    parser.add_argument("--queue-namespace", default="local")
    parser.add_argument("--pr-number", type=lambda text: positive(text) if text.strip("0") else None)
    parser.add_argument("--criteria-json", default="", help="count only the traits in this JSON list")
    args = parser.parse_args(argv)
    return run_script(lambda: _prioritise(args))


def _prioritise(args: argparse.Namespace) -> None:
    policy = Policy(read_yaml_file(args.policy))
    labels, criteria = (
        _names("--labels-json", args.labels_json),
        _names("--criteria-json", args.criteria_json),
    )
    policy.check_criteria(criteria or ())
    source = str(args.input or "stdin")
    data = read_file(args.input) if args.input else sys.stdin.buffer.read(limits.TEXT_FILE_BYTES + 1)
    check_size(len(data), source)
    queue = Queue(args.event_name, labels or (), args.queue_namespace, args.pr_number, criteria)
    print(json.dumps(policy.prioritise(_parse(decode(data, source), source), queue), separators=(",", ":")))


def _names(flag: str, text: str) -> list[str] | None:
    names = _parse(text or "null", flag)
    if names is not None and not (isinstance(names, list) and all(isinstance(name, str) for name in names)):
        raise BadFile("This must be a JSON list of strings.", Location(flag))
    return names


def _parse(text: str, source: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as fault:
        raise BadFile(f"Invalid JSON: {fault.msg}.", Location(source, fault.lineno)) from None
    except (RecursionError, ValueError):
        raise BadFile(
            "The JSON nests too deep or holds a huge number.", Location(source), rule="limit"
        ) from None
