"""Gives the stand-in's main one of InferenceX's two procedures, from the files in inferencex/."""

from pathlib import Path

from tests.support import samples

FILES = Path(__file__).with_name("inferencex")
FOLDER = "inferencex-e2e"


def adopt(github, procedure):
    """Commit the workflows and the resolver of `label` or `pin` to main."""
    files = {f".github/workflows/{path.name}": path.read_text() for path in (FILES / procedure).iterdir()}
    resolver = {"utils/find_reusable_sweep_run.py": (FILES / "resolver.py").read_text()}
    github.push("main", files | resolver, "Change the workflows")


def simulate(github, procedure):
    """From now on, events start that procedure's workflows and the site's ingest."""
    return github.simulate(*sorted((FILES / procedure).iterdir()), "ingest.yml", folder=FILES)


def move_tree(github):
    """Move main's benchmark tree into a folder. `github.propose()` then needs its files given."""
    moved = {f"{FOLDER}/{path}": github.read(path) for path in samples.FILES}
    github.push("main", dict.fromkeys(samples.FILES) | moved, "Move the tree [skip ci]")


def add_ingest(github, source, push, *, log=None, **how):
    """A run of the site's ingest, which names the two runs only in its log."""
    how = {"repository": "acme/bench-app", "title": "Ingest results"} | how
    run = github.runs.add("ingest-results.yml", "repository_dispatch", github.main, **how)
    text = log or f"Source run: {source.id}\nMerge run: {push.id}\n"
    github.runs.add_job(run, "ingest", run.conclusions[-1], text)
    return run
