"""A resolver that behaves as InferenceX's is described to, and shares no code with the product.

It reads comments as typed, and takes GitHub's list of a PR's commits for the whole. With `pin` as its
argument it knows `/use`, asks for write permission, and takes a pinned run of any commit.
"""

import json
import os
import re
import sys
from pathlib import Path
from urllib.request import Request, urlopen

BY_PIN = sys.argv[1] == "pin"
EVENT = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_text())


def ask(path, body=None):
    url = f"{os.environ['GITHUB_API_URL']}/repos/{os.environ['GITHUB_REPOSITORY']}/{path}"
    headers = {"Authorization": f"Bearer {os.environ['GH_TOKEN']}", "X-GitHub-Api-Version": "2022-11-28"}
    with urlopen(Request(url, body and json.dumps(body).encode(), headers)) as reply:
        return json.load(reply)


def may_authorize(comment):
    if BY_PIN:
        return ask(f"collaborators/{comment['user']['login']}/permission")["permission"] in ("admin", "write")
    return comment["author_association"] in ("OWNER", "MEMBER", "COLLABORATOR")


def command(number):
    """The pinned id, "" for a bare command, or None."""
    words = "/reuse-sweep-run|/use(?= +[0-9])" if BY_PIN else "/reuse-sweep-run"
    for comment in reversed(ask(f"issues/{number}/comments?per_page=100")):
        found = re.findall(rf"^\s*(?:{words})(?:\s+([0-9]+))?\s*$", comment["body"], re.MULTILINE)
        if found and may_authorize(comment):
            return found[-1]
    return None


def source(pull, pinned):
    pages = (ask(f"pulls/{pull['number']}/commits?per_page=100&page={page}") for page in (1, 2, 3))
    listed = {commit["sha"] for page in pages for commit in page}
    if pinned:
        runs = [ask(f"actions/runs/{pinned}")]
    else:
        runs = ask("actions/workflows/run-sweep.yml/runs?status=success")["workflow_runs"][::-1]
    for run in runs:
        uploads = ask(f"actions/runs/{run['id']}/artifacts?per_page=100")["artifacts"]
        names = [artifact["name"] for artifact in uploads]
        if "results_bmk" in names and (run["head_sha"] in listed or (BY_PIN and pinned)):
            return str(run["id"])
    return None


def resolve():
    if "comment" in EVENT:
        pinned = command(EVENT["issue"]["number"])
        sound = pinned is not None and source(EVENT["issue"], pinned)
        ask(f"issues/comments/{EVENT['comment']['id']}/reactions", {"content": "+1" if sound else "-1"})
        return {}
    if "pull_request" in EVENT:
        return {"skip-pr-sweep": json.dumps(command(EVENT["number"]) is not None)}
    [pull] = ask(f"commits/{EVENT['after']}/pulls")
    if (pinned := command(pull["number"])) is None:
        return {"reuse-source-run-id": ""}
    return {"reuse-source-run-id": source(pull, pinned) or sys.exit("No run qualifies.")}


outputs = resolve()
sys.stdout.write(json.dumps(outputs, indent=2))
Path(os.environ["GITHUB_OUTPUT"]).write_text("".join(f"{name}={text}\n" for name, text in outputs.items()))
