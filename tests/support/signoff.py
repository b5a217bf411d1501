"""A PR that is ready to be signed off, on the stand-in."""

import re

from sweepgate.core.change import resolve_change
from sweepgate.plan.build import build_plan
from tests.support import PROJECT, samples
from tests.support.sample_runs import sample_artifacts

NUMBER = 338
OWNER = "Config-Owner"
CHECKLIST_PATH = "docs/PR_REVIEW_CHECKLIST.md"
CHECKLIST = (PROJECT / CHECKLIST_PATH).read_text("utf-8")
TEMPLATE = CHECKLIST.split("```\n")[1]
MULTI_NODE, SINGLE_NODE = "tiny-fp8-gb200-dynamo-vllm", "tiny-fp8-h200-vllm"
RECIPE_PATH = "benchmarks/multi_node/srt-slurm-recipes/tiny/1p1d.yaml"
SCRIPT_PATH = "benchmarks/single_node/fixed_seq_len/tiny_fp8_h200.sh"
OLD_PATCH_PATH = "benchmarks/multi_node/srt-slurm-recipes/configs/tiny-fixes.sh"
PATCH = "sed -i 's/a/b/' /usr/lib/python3/dist-packages/vllm/model.py\n"
GREEN = {
    "setup": "success",
    "single-node 1k1k /": "skipped",
    "multi-node 8k1k / 1p1d": "success",
    "multi-node eval / 1p1d": "success",
    "collect-evals": "success",
}
_ROUTER = "  router: { name: dynamo-router, version: 1.0.0 }\n  kv-p2p-transfer"
_MAIN = {
    ".github/CODEOWNERS": f"* @acme/core\nconfigs/*-master.yaml @{OWNER.lower()}\ndocs/ @docs-owner\n",
    CHECKLIST_PATH: CHECKLIST,
    "MODELS.md": "| Model | Prefix | Active scenarios |\n|-|-|-|\n| Tiny | `tiny` | 1k1k, 8k1k, agentic |\n",
    samples.MASTER_PATH: samples.MASTER.replace("  kv-p2p-transfer", _ROUTER),
    RECIPE_PATH: samples.RECIPE + "dynamo:\n  version: 1.0.0\nsetup_script: tiny-fixes.sh\n",
    OLD_PATCH_PATH: PATCH,
}


def form(*, unticked=(), without=(), detail="The sweep and its evals are linked above."):
    """The template, filled in. Boxes are named by a word that they hold."""
    lines = [line for line in TEMPLATE.splitlines() if not any(word in line for word in without)]
    lines = [line if any(word in line for word in unticked) else line.replace("[ ]", "[x]") for line in lines]
    return re.sub(r"insert .* here", lambda _: detail, "\n".join(lines)) if detail else "\n".join(lines)


class Submission:
    """It bumps a multi-node image and Dynamo, drops an engine patch, and forgets the router's version."""

    def __init__(self, repo, github):
        self.repo, self.github = repo, github
        github.roles |= {OWNER: "write", "docs-owner": "write"}
        github.push("main", _MAIN, "Set the policy")

    def edited(self, path, old, new):
        assert old in self.github.read(path)
        return {path: self.github.read(path).replace(old, new, 1)}

    def open(self, files=None, key=MULTI_NODE, extra="", **fields):
        recipe = samples.RECIPE.replace("v0.10.0", "v0.11.0") + "dynamo:\n  version: 1.1.0\n"
        bump = self.edited(samples.MASTER_PATH, "v0.10.0-arm", "v0.11.0-arm")
        bump |= {RECIPE_PATH: recipe, OLD_PATCH_PATH: None}
        entry = samples.entry(key, link=NUMBER, extra=extra)
        changelog = {samples.CHANGELOG_PATH: f"{samples.CHANGELOG}\n{entry}"}
        self.pull = self.github.propose(
            changelog | (bump if files is None else files), number=NUMBER, **fields
        )
        return self

    def sweep(self, score=0.96, jobs=GREEN):
        self.repo.git("fetch", "--quiet", "origin")
        plan = build_plan(resolve_change(self.repo.checkout(), "origin/main", self.pull.head)).to_json()
        self.run = self.github.add_sweep(self.pull, jobs=jobs, artifacts=sample_artifacts(plan, score))
        return self

    def sign(self, by=OWNER, reuse_by="contributor", **how):
        self.github.comment(NUMBER, "/reuse-sweep-run", by=reuse_by)
        self.remark = self.github.review(NUMBER, form(**how), by=by)
        return self

    def verify(self, *flags):
        return self.repo.run("signoff", "--pr", NUMBER, "--repo", "acme/bench", "--format", "json", *flags)


def unmet(result):
    """The numbered checks that neither pass nor are N/A."""
    checks = (check for check in result.json["checks"] if check["number"] is not None)
    return {check["number"]: check["result"] for check in checks if check["result"] in ("fail", "human")}


def reason(result, number):
    return " ".join(check["reason"] for check in result.json["checks"] if check["number"] == number)
