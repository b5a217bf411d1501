"""Runs a task as a step of a workflow's job would."""

import json


def run_step(repo, folder, name, event, *args, run_id=None):
    """The result also has the step's `outputs`."""
    repo.git("fetch", "--quiet", "origin")
    (folder / "event.json").write_text(event if isinstance(event, str) else json.dumps(event))
    (folder / "outputs").write_text("")
    env = {"EVENT_NAME": name, "EVENT_PATH": folder / "event.json", "OUTPUT": folder / "outputs"}
    env |= {"REF": "refs/heads/main"} | ({"RUN_ID": run_id} if run_id else {})
    result = repo.run(*args, env={f"GITHUB_{key}": str(value) for key, value in env.items()})
    result.outputs = dict(line.split("=", 1) for line in (folder / "outputs").read_text().splitlines())
    return result


def event_of(github, pull, action="synchronize"):
    def side(sha, home):
        return {"ref": "main", "sha": sha, "repo": {"full_name": home}}

    fields = {"number": pull.number, "labels": [{"name": name} for name in pull.labels], "draft": pull.draft}
    sides = {"head": side(pull.head, pull.fork or github.name), "base": side(github.main, github.name)}
    return {"action": action, "pull_request": fields | sides}
