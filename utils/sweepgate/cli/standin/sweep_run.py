"""One run of the sweep workflow. Every job does its real work, but GPU jobs upload samples."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path
from tempfile import TemporaryDirectory

from sweepgate.checks.gate import run_gate
from sweepgate.cli.standin.hub import Hub
from sweepgate.cli.standin.samples import sample_artifacts
from sweepgate.cli.standin.state import RunState
from sweepgate.core.errors import SweepgateError
from sweepgate.core.github.client import GitHub
from sweepgate.core.github.event import EventChange
from sweepgate.core.output import Outcome, text
from sweepgate.core.output.boundary import stopped
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import ReuseSettings
from sweepgate.results.artifacts.download import download_run
from sweepgate.results.artifacts.layout import CHANGELOG
from sweepgate.results.artifacts.planned import planned_points
from sweepgate.results.artifacts.thresholds import load_thresholds
from sweepgate.results.artifacts.validator import validate_folder
from sweepgate.sweep.ci import setup as summary
from sweepgate.sweep.ci.decision import Mode, SweepDecision
from sweepgate.sweep.ci.setup import Setup, decide_for, request_ingest, set_up
from sweepgate.sweep.ci.trigger import Trigger

CANARY = "single-node canary"


@dataclass
class SimulatedRun:
    hub: Hub
    state: RunState
    forced: Mapping[str, str]  # a pattern of job names: the conclusion that they get without running

    def job(self, name: str, work: Callable[[], Outcome] = Outcome, *, when: bool = True) -> bool:
        """Whether the job ran and succeeded."""
        forced = next((end for pattern, end in self.forced.items() if fnmatchcase(name, pattern)), None)
        conclusion, log = (forced, "") if when else ("skipped", "")
        if conclusion is None:
            try:
                outcome = work()
            except SweepgateError as failure:
                outcome = stopped(failure)
            conclusion, log = "failure" if outcome.status else "success", text.render(outcome)
        self.hub.runs.add_job(self.state, name, conclusion, log)
        if conclusion not in ("success", "skipped"):
            self.state.conclusions[-1] = "cancelled" if conclusion == "cancelled" else "failure"
        return conclusion == "success"


@dataclass
class SimulatedSweep(SimulatedRun):
    """The jobs and their conditions mirror .github/workflows/run-sweep.yml."""

    github: GitHub
    trigger: Trigger
    gpu_jobs: list[str] = field(default_factory=list)
    setup: Setup = field(default_factory=lambda: Setup(SweepDecision(Mode.NOTHING, "it is not decided yet")))

    def run(self) -> None:
        on_pull = self.trigger.pull is not None
        sound = self.job("check-changelog", self._gate, when=on_pull)
        self.job("reuse-sweep-gate", self._decide, when=on_pull)
        ready = self.job("setup", self._set_up, when=not on_pull or (sound and self._mode is Mode.SWEEP))
        sweeping, reusing = ready and self._mode is Mode.SWEEP, ready and self._mode is Mode.REUSE
        described = self.job("upload-changelog-metadata", self._upload_changelog, when=sweeping or reusing)
        swept = sweeping and self._benchmark()
        self.job("collect-results", when=sweeping and self.setup.outputs["benchmarks"] == "true")
        self.job("collect-evals", when=sweeping and self.setup.outputs["evals"] == "true")
        valid = self.job("check-results", self._validate, when=swept)
        valid |= self.job("reuse-ingest-artifacts", self._validate, when=reusing)
        due = valid and described and not on_pull
        self.job("trigger-ingest", self._request_ingest, when=due and not self.setup.agentic)
        self.job("trigger-agentic-ingest", self._request_ingest, when=due and self.setup.agentic)

    @property
    def _mode(self) -> Mode:
        return self.setup.decision.mode

    @property
    def _source_run(self) -> int:
        return int(self.setup.source_run or self.state.id)

    def _gate(self) -> Outcome:
        subject = EventChange(self.trigger.base, self.trigger.head, self.trigger.pull, self.trigger.labels)
        return run_gate(self.hub.remote.checkout, subject, self.hub.name)

    def _decide(self) -> Outcome:
        self.setup = Setup(decide_for(self.hub.remote.checkout, self.trigger, lambda: self.github))
        return summary.of_decision(self.setup.decision)

    def _set_up(self) -> Outcome:
        self._decide()
        self.setup = set_up(self.hub.remote.checkout, self.trigger, self.setup.decision, str(self.state.id))
        return summary.of_setup(self.setup)

    def _upload_changelog(self) -> Outcome:
        with TemporaryDirectory() as folder:
            self.setup.write(Path(folder))
            self.hub.runs.upload(self.state, CHANGELOG, Path(folder, CHANGELOG))
        return Outcome()

    def _benchmark(self) -> bool:
        canary, batches = self.setup.schedule
        rest = [f"{batch['name']} / {ticket['title']}" for batch in batches for ticket in batch["jobs"]]
        for names in ([f"{CANARY} / {ticket['title']}" for ticket in canary], rest):
            self.gpu_jobs += names
            results = [self.job(name) for name in names]
            if not all(results):
                return False
        samples = sample_artifacts(self.setup.plan)
        self.hub.runs.upload_all(
            self.state, {name: files for name, files in samples.items() if name != CHANGELOG}
        )
        return True

    def _validate(self) -> Outcome:
        thresholds = load_thresholds(self.hub.remote.checkout.commit(self.trigger.head))
        planned = None if self.setup.source_run else planned_points(self.setup.plan)
        with TemporaryDirectory() as folder:
            fetched = download_run(self.github, self._source_run, Path(folder))
            validation = validate_folder(Path(folder), thresholds, planned)
        return Outcome([*fetched.findings, *validation.findings], [validation.summary])

    def _request_ingest(self) -> Outcome:
        policy = load_settings(self.hub.remote.checkout.commit(self.trigger.head))[ReuseSettings]
        request_ingest(self.github, policy, self._source_run, self.state.id, agentic=self.setup.agentic)
        return Outcome()
