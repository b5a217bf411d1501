"""The simulation of GitHub Actions, with what only tests need of it."""

import shutil
from dataclasses import replace

from sweepgate.cli.standin import replies
from sweepgate.cli.standin.actions.simulation import WORKFLOWS, Simulation
from sweepgate.cli.standin.state import ADMIN, HubEvent
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import ReuseSettings

HAND_OVER = ("run-sweep.yml", "ingest.yml")


class Actions(Simulation):
    def __init__(self, hub, database, *names, folder=WORKFLOWS, **how):
        super().__init__(hub, database, [folder / name for name in names or HAND_OVER], **how)

    def on_event(self, event):
        super().on_event(event)
        if event.name == "pull_request":
            super().on_event(replace(event, name="pull_request_target"))

    def start(self, path, event):
        run = super().start(path, event)
        receiver = event.payload.get("repository", {}).get("full_name", self.hub.name)
        if receiver != self.hub.name:
            # Our ingest workflow plays the part of the one in the repository that the settings name.
            policy = load_settings(self.hub.remote.checkout.commit(event.sha))[ReuseSettings]
            run.repository = run.head_repository = receiver
            run.path = f".github/workflows/{policy.ingest.workflows[0]}"
        return run

    def run_job(self, run, name, job, scope):
        self.hub.job_permissions = job.permissions
        return super().run_job(run, name, job, scope)

    def finish(self, run):
        """Let a run's time pass, which starts the workflows that wait for its end."""
        self.hub.clock.moment = max(self.hub.clock.now(), run.finishes_at)
        pulls = [{"number": pull.number} for pull in self.hub.pulls.values() if pull.head == run.sha]
        ended = replies.run(run, self.hub.clock.now()) | {"pull_requests": pulls}
        self.trigger("workflow_run", "completed", workflow_run=ended)

    def trigger(self, name, action="", **payload):
        """Any event on main, such as `schedule`, or `workflow_dispatch` with `inputs=`."""
        self.hub.emit(HubEvent(name, action, ADMIN, self.hub.main, payload=payload))


def edited_workflows(folder, name, old, new):
    """A copy of our workflows, in which one file has a slip."""
    shutil.copytree(WORKFLOWS, folder)
    text = (folder / name).read_text()
    assert old in text
    (folder / name).write_text(text.replace(old, new, 1))
    return folder


def logs_of_failures(*runs):
    return [f"{job.name}: {job.log}" for run in runs for job in run.jobs if job.conclusion == "failure"]
