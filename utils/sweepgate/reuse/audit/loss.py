"""A merge whose results never landed, and what to do about it."""

from dataclasses import dataclass

from sweepgate.core.errors import Refused
from sweepgate.core.findings import Finding, error, warning
from sweepgate.core.git_revisions import Commit
from sweepgate.core.github.records import Pull, Run
from sweepgate.reuse.authorization import Authorization
from sweepgate.reuse.carrier.workspace import Workspace
from sweepgate.reuse.recover.branch import BRANCH_PREFIX
from sweepgate.reuse.recover.diagnosis import Diagnosis, Target, diagnose
from sweepgate.reuse.recover.source import found_source
from sweepgate.reuse.sweep import Sweep


@dataclass(frozen=True)
class Loss:
    pull: Pull
    merge: Commit
    diagnosis: Diagnosis
    fix: str
    command: str | None = None
    sweep: Sweep | None = None

    @property
    def finding(self) -> Finding:
        diagnosis = self.diagnosis
        severity, fate = (warning, "landed in part") if self._partial else (error, "never landed")
        sentences = [f"The results of PR {self.pull.number} {fate}: {diagnosis.title}.", *diagnosis.observed]
        return severity("results-lost", " ".join(sentences), fix=self.fix)

    @property
    def _partial(self) -> bool:
        """An ordinary sweep on main in which some jobs failed."""
        target = self.diagnosis.target
        ran_to_its_end = target.run is not None and target.run.conclusion == "failure"
        return ran_to_its_end and target.dispatched and any(job.succeeded for job in target.jobs.on_gpus)

    def to_json(self) -> dict[str, object]:
        source = self.sweep and self.sweep.to_json()
        where = {"pr": self.pull.number, "merge": self.merge.sha}
        return where | self.diagnosis.to_json() | {"source": source, "command": self.command}


def lost_in_ingest(pull: Pull, merge: Commit, target: Target, ingest: Run) -> Loss:
    observed = [f"Ingest run {ingest.id} ended as `{ingest.conclusion}`."]
    return Loss(pull, merge, Diagnosis("ingest-failed", observed, target), f"Re-run {ingest.html_url}")


def lost_in_hand_over(
    workspace: Workspace, pull: Pull, merge: Commit, target: Target, authorization: Authorization
) -> Loss:
    sweeps, command = workspace.sweeps(pull), f"sweepgate recover --pr {pull.number}"
    diagnosis = diagnose(workspace, sweeps, merge, target, authorization)
    if target.run and pull.head.ref.startswith(BRANCH_PREFIX):
        fix = f"It is a recovery: fix the cause and re-run {target.run.html_url}"
        return Loss(pull, merge, diagnosis, fix)
    try:
        sweep = found_source(workspace, sweeps, authorization)
    except Refused as refusal:
        fix = f"`{command}` finds no source. {refusal} {refusal.findings[0].fix}"
        return Loss(pull, merge, diagnosis, fix, command)
    command += f" --run {sweep.run.id}"
    deadline = f" before its results expire on {sweep.expires_at:%Y-%m-%d}" if sweep.expires_at else ""
    return Loss(pull, merge, diagnosis, f"Run `{command}`{deadline}.", command, sweep)
