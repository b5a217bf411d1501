"""What the workflow files hand to a GPU job."""

from pathlib import Path

import pytest

from sweepgate.cli.standin.actions import dev
from tests.support import samples
from tests.support.handover import OTHER_KEY
from tests.support.repos import Repo


@pytest.mark.parametrize("labels", [[], ["agentx-fast"]])
def test_a_job_runs_the_prs_own_head_and_is_shortened_only_by_the_label(github, monkeypatch, labels):
    seen, write_samples = set(), dev.write_launcher_files

    def launcher(job, folder):
        seen.add((Repo(Path.cwd()).git("rev-parse", "HEAD").strip(), job.options.fast_agentic))
        write_samples(job, folder)

    monkeypatch.setattr(dev, "write_launcher_files", launcher)
    github.simulate()
    changelog = samples.CHANGELOG + "\n" + samples.entry(OTHER_KEY, link=101)
    pull = github.propose({samples.CHANGELOG_PATH: changelog}, labels=["full-sweep-enabled", *labels])
    assert {commit for commit, _ in seen} == {pull.head}
    assert any(fast for _, fast in seen) == bool(labels)
