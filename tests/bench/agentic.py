"""Measures the making of an agentic row from a large server export, and from many records."""

import json
import sys

from tests.bench.measure import measure
from tests.support import PROJECT
from tests.support.replays import EPOCH_NS, JOB, record, write_replay

SCRIPT = PROJECT / "utils/agentic/aggregation/process_agentic_result.py"
EXPORT_BYTES = 10**9
MOST_MEGABYTES = 300
RECORDS = 20_000
MOST_GROWTH = 12  # of the time, at ten times the records
REPEATS = 2


def figures(scratch):
    folder = scratch / "large-export"
    export = write_replay(folder).with_name("server_metrics_export.json")
    engines = _write_export(export)
    usage, row = _run(folder)
    export.unlink()
    if row["server_metrics"]["tokens"]["prompt_total"] != engines:
        raise SystemExit("The export's series were not all counted.")
    yield "agentic row, 1 GB server export: peak MB", usage.megabytes, MOST_MEGABYTES
    yield "agentic row, 1 GB server export: CPU seconds", usage.cpu_seconds, None

    sizes = (RECORDS, 10 * RECORDS)
    folders = [_write_records(scratch / f"records-{size}", size) for size in sizes]
    tries = [
        [_run(folder, size)[0] for folder, size in zip(folders, sizes, strict=True)] for _ in range(REPEATS)
    ]
    # By the clock, a short run can fall into a quiet moment of a busy machine, and a long one cannot.
    base, tenfold = (min(runs, key=lambda usage: usage.cpu_seconds) for runs in zip(*tries, strict=True))
    growth = tenfold.cpu_seconds / base.cpu_seconds
    yield f"agentic row, {RECORDS:,} records: CPU seconds", base.cpu_seconds, None
    yield f"agentic row, {10 * RECORDS:,} records: times as long", growth, MOST_GROWTH
    yield f"agentic row, {10 * RECORDS:,} records: peak MB", tenfold.megabytes, None


def _write_export(file):
    """All in one metric, which is the worst case. A series is an hour's slices, indented as aiperf does."""
    slices = [
        {"start_ns": start, "end_ns": start + 10**9, "total": 46080.0, "rate": 46080.0}
        for start in range(EPOCH_NS, EPOCH_NS + 3600 * 10**9, 10**9)
    ]
    timeslices = json.dumps(slices, indent=2).replace("\n", "\n" + " " * 10)
    engines = EXPORT_BYTES // len(timeslices) + 1
    with file.open("w") as export:
        export.write('{"metrics": {"vllm:prompt_tokens": {"series": [')
        for engine in range(engines):
            heading = f'"labels": {{"engine": "{engine}"}}, "stats": {{"total": 1}}'
            export.write(f'{"," if engine else ""}{{{heading}, "timeslices": {timeslices}}}')
        export.write("]}}}")
    return engines


def _write_records(folder, size):
    gaps = {"value": [13.0421] * 100, "unit": "ms"}
    with write_replay(folder).open("w") as records:
        for index in range(size):
            varied = {"ttft": 1 + index / size, "itl": 0.01 + index % 9973 / 1e6, "prompt": 1000 + index}
            records.write(json.dumps(record(index * 3600 / size, inter_chunk_latency=gaps, **varied)) + "\n")
    return folder


def _run(folder, kept=3):
    usage = measure([sys.executable, SCRIPT], folder, JOB | {"RESULT_DIR": "."})
    row = json.loads((folder / "job.json").read_text())
    if row["num_requests_successful"] != kept:
        raise SystemExit(f"The row does not count the {kept:,} records.")
    return usage, row
