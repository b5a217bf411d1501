"""Print the matrix of some configs as one JSON array."""

import argparse
import json
from pathlib import Path

from sweepgate.core.findings import warning
from sweepgate.core.layout import RUNNERS_PATH
from sweepgate.core.settings import SETTINGS_PATH, read_settings_file
from sweepgate.core.text import read_file
from sweepgate.plan.configs.catalog import Catalog
from sweepgate.plan.configs.schema import ALL_SCENARIOS
from sweepgate.plan.expand import Expander
from sweepgate.plan.filters import Filters
from sweepgate.plan.query import Query, run_query
from sweepgate.scripts.runner import positive, report, run_script


def main(argv: list[str] | None = None) -> int:
    parser = _parser()
    args = parser.parse_args(argv)
    if fault := _query(args).fault:
        parser.error(fault)
    return run_script(lambda: _generate(args))


def _generate(args: argparse.Namespace) -> None:
    files = {name: read_file(Path(name)) for name in (*args.config_files, args.runner_config)}
    settings = read_settings_file(Path(args.runner_config).with_name(Path(SETTINGS_PATH).name))
    tree = Path(args.runner_config).absolute().parent.parent

    def read(name: str) -> bytes | None:
        """One of the files given, or a recipe that they name."""
        return files[name] if name in files else read_file(tree / name) if (tree / name).is_file() else None

    catalog = Catalog(args.config_files, args.runner_config, read, lambda: settings)
    jobs, found = run_query(_query(args), Expander.of(catalog))
    report(finding.as_severity(warning) for finding in found)  # workflows rely on an empty list
    print(json.dumps([job.row for job in jobs]))


def _query(args: argparse.Namespace) -> Query:
    filters = Filters(args.scenario_type, args.seq_lens, node_text=args.runner_node_filter)
    query = Query(no_evals=args.no_evals, evals_only=args.evals_only, all_evals=args.all_evals)
    if args.command == "test-config":
        filters = filters._replace(concs=args.conc, label_is_a_node=bool(args.runner_node_filter))
        return query._replace(patterns=args.config_keys, filters=filters)
    limits = {name: getattr(args, name) for name in ("min_conc", "max_conc", "max_tp", "max_ep")}
    return query._replace(
        key_prefixes=args.model_prefix,
        precisions=args.precision,
        frameworks=args.framework,
        runner_labels=args.runner_type,
        multinode=None if args.single_node == args.multi_node else args.multi_node,
        filters=filters._replace(step=args.step_size, **limits),
    )


def _parser() -> argparse.ArgumentParser:
    shared = argparse.ArgumentParser(add_help=False)
    shared.add_argument("--config-files", nargs="+", required=True, help="master files")
    shared.add_argument("--runner-config", default=RUNNERS_PATH)
    shared.add_argument("--no-evals", action="store_true", help="select no evals")
    shared.add_argument("--evals-only", action="store_true", help="only the default evals")
    shared.add_argument("--all-evals", action="store_true", help="only evals, at every point")
    shared.add_argument("--scenario-type", nargs="+", default=(), choices=ALL_SCENARIOS)
    shared.add_argument("--seq-lens", nargs="+", default=(), help="such as 1k1k; agentic rows stay")
    shared.add_argument("--runner-node-filter", help="repeat rows for each node whose name holds this")

    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    keyed = commands.add_parser("test-config", parents=[shared], help="the rows of some config keys")
    keyed.add_argument("--config-keys", nargs="+", required=True, help="keys, or patterns with * and ?")
    keyed.add_argument("--conc", nargs="+", type=int, default=(), help="only these concurrencies")
    full = commands.add_parser("full-sweep", parents=[shared], help="the rows of all configs, filtered")
    full.add_argument(
        "--model-prefix", nargs="+", default=(), help="the start of a key: glm5 also takes glm5.1"
    )
    for flag in ("--precision", "--framework", "--runner-type"):
        full.add_argument(flag, nargs="+", default=())
    for flag in ("--single-node", "--multi-node"):
        full.add_argument(flag, action="store_true")
    full.add_argument("--step-size", type=int, default=2, help="the factor within a concurrency range")
    for flag in ("--min-conc", "--max-conc", "--max-tp", "--max-ep"):
        full.add_argument(flag, type=positive)
    return parser
