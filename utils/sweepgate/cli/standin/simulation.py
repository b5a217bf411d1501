"""GitHub Actions for the stand-in: the sweep and ingest workflows run on its events."""

from contextlib import redirect_stderr
from io import StringIO
from pathlib import Path

from sweepgate.cli.standin.server import StandIn
from sweepgate.cli.standin.state import BOT, MAIN, HubEvent, RunState
from sweepgate.cli.standin.sweep_run import SimulatedRun, SimulatedSweep
from sweepgate.cli.standin.triggers import sweep_trigger
from sweepgate.core.output import Outcome
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import ReuseSettings
from sweepgate.sweep.ci.setup import AGENTIC_INGEST_EVENT, INGEST_EVENT


class Simulation:
    """A run does its work the moment its event happens, so no later write can excuse a careless order.

    It shows as finished only after `seconds`, so clients must wait for it.
    """

    def __init__(self, hub: StandIn, database: Path, *, seconds: float = 20) -> None:
        self.database = database
        self.seconds = seconds
        self.forced: dict[str, str] = {}  # such as {"single-node*": "cancelled"}
        self.sweeps: list[RunState] = []
        self.ingests: list[RunState] = []
        self.gpu_jobs: list[str] = []  # the names of all that started
        self._hub = hub
        hub.settle()
        hub.on_event = self._start

    def _start(self, event: HubEvent) -> None:
        with redirect_stderr(StringIO()):  # a workflow's progress is not the client's
            if event.name != "repository_dispatch":
                self._sweep(event)
            elif event.action in (INGEST_EVENT, AGENTIC_INGEST_EVENT):
                self._ingest(event)

    def _sweep(self, event: HubEvent) -> None:
        hub, pull = self._hub, event.pull
        if trigger := sweep_trigger(hub, event):
            state = hub.runs.add(
                self._policy().workflow,
                event.name,
                event.sha,
                branch=pull.branch if pull else MAIN,
                fork=pull.fork if pull else None,
                title=pull.title if pull else hub.remote.message(event.sha).partition("\n")[0],
                seconds=self.seconds,
            )
            self.sweeps.append(state)
            SimulatedSweep(hub, state, self.forced, hub.client(BOT), trigger, self.gpu_jobs).run()

    def _ingest(self, event: HubEvent) -> None:
        hub, policy = self._hub, self._policy()
        source, merge = int(event.payload["source-run-id"]), int(event.payload["merge-run-id"])

        def load() -> Outcome:
            from sweepgate.results.database.connection import Database
            from sweepgate.results.ingest.load import Ingest

            ingest = Ingest(Database(str(self.database)), hub.remote.checkout.commit(event.sha), sample=True)
            return ingest.run(hub.client(BOT), source, merge)

        state = hub.runs.add(
            policy.ingest.workflows[0],
            event.name,
            event.sha,
            repository=policy.ingest.receiver(hub.name),
            title=f"Ingest source run {source}, merge run {merge}",
            seconds=2 * self.seconds,
        )
        self.ingests.append(state)
        SimulatedRun(hub, state, self.forced).job("ingest", load)

    def _policy(self) -> ReuseSettings:
        return load_settings(self._hub.remote.checkout.commit(self._hub.main))[ReuseSettings]
