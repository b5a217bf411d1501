"""One job on a fresh machine: its scripts, and the actions that our workflows use."""

import hashlib
import io
import re
import zipfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from inspect import signature
from pathlib import Path

from sweepgate.cli.standin.actions.dev import DEV_SCRIPT, run_script
from sweepgate.cli.standin.actions.workflow import JobSpec, StepSpec
from sweepgate.cli.standin.hub import Hub
from sweepgate.cli.standin.runs import zipped
from sweepgate.cli.standin.state import MAIN, RunState
from sweepgate.core.github.expressions import Known, Scope, Unsupported, filled, filled_texts, holds
from sweepgate.core.github.links import run_url

Outputs = dict[str, str]
_OUTPUT = re.compile(r"^([\w-]+)(?:=([^\n]*)|<<([^\n]+)\n(.*?)\n\3)$", re.MULTILINE | re.DOTALL)


class StepFailed(Exception):
    pass


@dataclass
class Machine:
    hub: Hub
    run: RunState
    folder: Path
    scope: Scope
    variables: Mapping[str, str]
    log: list[str] = field(default_factory=list)
    conclusions: dict[str, str] = field(default_factory=dict)  # of the steps with a name

    @property
    def workspace(self) -> Path:
        return self.folder / "workspace"

    def run_steps(self, job: JobSpec) -> tuple[str, Outputs]:
        """The job's conclusion and outputs."""
        for name in ("workspace", "temp"):
            (self.folder / name).mkdir()
        failed, steps = False, Known()
        scope = {
            **self.scope,
            "steps": steps,
            "runner": Known(temp=str(self.folder / "temp")),
            "hashFiles": self._hash_files,
            "success": lambda: not failed,
            "failure": lambda: failed,
        }
        for step in job.steps:
            outputs: Outputs = {}
            conclusion = "skipped"
            try:
                if holds(step.condition, scope):
                    outputs = self._act(step, scope) if step.uses else self._run(step, scope)
                    conclusion = "success"
            except StepFailed as failure:
                self.log.append(f"Error: {failure}\n")
                failed = failed or not step.continue_on_error
                outputs = self._take_outputs()
                conclusion = "success" if step.continue_on_error else "failure"
            if step.name:
                self.conclusions[step.name] = conclusion
            steps[step.id] = Known(outputs=outputs)
        return "failure" if failed else "success", filled_texts(job.outputs, scope)

    def _run(self, step: StepSpec, scope: Scope) -> Outputs:
        own = {
            "GITHUB_OUTPUT": str(self.folder / "outputs"),
            "GITHUB_STEP_SUMMARY": str(self.folder / "summary"),
            "GITHUB_WORKSPACE": str(self.workspace),
            "RUNNER_TEMP": scope["runner"]["temp"],
        }
        variables = {**self.variables, **own, **filled_texts(step.env, scope)}
        status, log = run_script(filled(step.run, scope), self.workspace, variables)
        self.log.append(log)
        if status:
            raise StepFailed(f"Process completed with exit code {status}.")
        return self._take_outputs()

    def _take_outputs(self) -> Outputs:
        file = self.folder / "outputs"
        written = file.read_text("utf-8") if file.exists() else ""
        file.unlink(missing_ok=True)
        return {name: line or lines for name, line, _, lines in _OUTPUT.findall(written)}

    def _hash_files(self, pattern: str) -> str:
        contents = [file.read_bytes() for file in sorted(self.workspace.glob(pattern)) if file.is_file()]
        return hashlib.sha256(b"".join(contents)).hexdigest() if contents else ""

    def _act(self, step: StepSpec, scope: Scope) -> Outputs:
        """An action's inputs are the parameters of its method."""
        actions: dict[str, Callable[..., Outputs | None]] = {
            "actions/checkout": self._checkout,
            "actions/upload-artifact": self._upload,
            "actions/download-artifact": self._download,
            "actions/upload-pages-artifact": self._upload,
            "actions/deploy-pages": self._deploy_pages,
        }
        action = actions.get(step.uses.partition("@")[0])
        inputs = {name.replace("-", "_"): text for name, text in filled_texts(step.arguments, scope).items()}
        if action is None or inputs.keys() - signature(action).parameters:
            raise Unsupported(f"The action {step.uses} with {step.arguments} is not simulated.")
        return action(**inputs) or {}

    def _checkout(
        self, ref: str = "", fetch_depth: str = "1", persist_credentials: str = "", submodules: str = ""
    ) -> None:
        """The clone borrows the remote's objects and is laid out by hand, because git is slow to start."""
        remote, git = self.hub.remote, self.workspace / ".git"
        sha = self.hub.tip(ref) or ref or self.scope["github"]["sha"]
        origin = f'[remote "origin"]\nurl = {remote.path}\nfetch = +refs/heads/*:refs/remotes/origin/*'
        files = {
            "HEAD": sha,
            "config": origin,
            "objects/info/alternates": remote.path / "objects",
            "info/exclude": "/dev",
        }
        if fetch_depth == "0":
            files[f"refs/remotes/origin/{MAIN}"] = self.hub.main
        else:  # the borrowed commits of the event must show no history either
            files["shallow"] = "\n".join({sha, self.run.sha, self.hub.main})
        (git / "refs").mkdir(parents=True, exist_ok=True)
        for name, line in files.items():
            (git / name).parent.mkdir(parents=True, exist_ok=True)
            (git / name).write_text(f"{line}\n", "utf-8")
        remote.git("--git-dir", str(git), "--work-tree", str(self.workspace), "read-tree", "-mu", "HEAD")
        (self.workspace / "dev").write_text(DEV_SCRIPT)
        (self.workspace / "dev").chmod(0o755)

    def _upload(self, name: str, path: str, overwrite: str = "false") -> Outputs:
        if re.search(r"[*?\n]", path):
            raise Unsupported(f"An upload of `{path}` is not simulated: name one file or folder.")
        if re.search(r'[":<>|*?\\/\r\n]', name):
            raise StepFailed(f"The artifact name is not valid: {name}")
        source = self.workspace / path
        root, found = (source, sorted(source.rglob("*"))) if source.is_dir() else (source.parent, [source])
        files = {file.relative_to(root).as_posix(): file.read_bytes() for file in found if file.is_file()}
        visible = {file: data for file, data in files.items() if "/." not in f"/{file}"}
        if not visible:
            return {}  # the real action only warns
        others = [artifact for artifact in self.run.artifacts if artifact.name != name]
        if others != self.run.artifacts and overwrite != "true":
            raise StepFailed(f"An artifact named {name} already exists.")
        self.run.artifacts = others
        artifact = self.hub.runs.upload(self.run, name, zipped(visible))
        return {"artifact-url": f"{run_url(self.run.repository, self.run.id)}/artifacts/{artifact.id}"}

    def _deploy_pages(self, artifact_name: str) -> None:
        self._download(artifact_name, path="deployed")
        self.log += [f"Deployed {file.name}.\n" for file in (self.workspace / "deployed").iterdir()]

    def _download(
        self, name: str = "", pattern: str = "*", path: str = ".", run_id: str = "", github_token: str = ""
    ) -> None:
        """As in the real action, `run-id` counts only with a token."""
        run = self.hub.runs[int(run_id)] if run_id and github_token else self.run
        choices = (name or pattern).removeprefix("{").removesuffix("}").split(",")
        if "{" in "".join(choices):
            raise Unsupported(f"In `{pattern}`, the braces must enclose the whole pattern.")
        found = [one for one in run.artifacts if any(fnmatchcase(one.name, glob) for glob in choices)]
        if name and not found:
            raise StepFailed(f"Artifact not found for name: {name}")
        for artifact in found:
            # As in the real action, a lone artifact gets no folder of its own.
            folder = self.workspace / path / (artifact.name if len(found) > 1 else "")
            zipfile.ZipFile(io.BytesIO(artifact.archive)).extractall(folder)
