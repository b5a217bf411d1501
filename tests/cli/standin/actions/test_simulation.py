"""The runner's own rules, on small workflows. Ours are run in tests/sweep/ci/test_workflow_runs.py."""

from textwrap import dedent, indent

import pytest

from sweepgate.core.github.expressions import Unsupported


@pytest.fixture
def run_jobs(github, tmp_path):
    def run(jobs, on="push:"):
        (tmp_path / "small.yml").write_text(f"name: small\non:\n  {on}\njobs:{indent(dedent(jobs), '  ')}")
        actions = github.simulate("small.yml", folder=tmp_path)
        github.push("main", {"notes": "x"})
        return actions.runs["small.yml"][0]

    return run


def test_a_skipped_ancestor_skips_a_job_however_distant(run_jobs):
    run = run_jobs("""
        last: {name: last, needs: middle}
        middle: {name: middle, needs: first, if: "!cancelled()"}
        first: {name: first, if: false}
    """)
    assert run.outcome == {"first": "skipped", "middle": "success", "last": "skipped"}


@pytest.mark.parametrize(("fail_fast", "third"), [("true", "cancelled"), ("false", "success")])
def test_fail_fast_cancels_the_rest_of_a_matrix(run_jobs, fail_fast, third):
    run = run_jobs(f"""
        each:
          name: n${{{{ matrix.n }}}}
          strategy: {{fail-fast: {fail_fast}, matrix: {{n: [1, 2, 3]}}}}
          steps:
          - run: test ${{{{ matrix.n }}}} != 2
    """)
    assert (run.outcome, run.conclusions) == ({"n1": "success", "n2": "failure", "n3": third}, ["failure"])


def test_outputs_outlive_a_failed_step_and_later_steps_need_always(run_jobs):
    run = run_jobs("""
        one:
          name: one
          steps:
          - id: say
            run: printf 'text<<END\\na\\nb\\nEND\\n' >> "$GITHUB_OUTPUT"; false; echo unreached
          - run: echo unreached
          - if: always()
            run: echo "got $TEXT"
            env: {TEXT: "${{ steps.say.outputs.text }}"}
    """)
    assert run.outcome == {"one": "failure"}
    assert "got a\nb\n" in run.jobs[0].log and "unreached" not in run.jobs[0].log


def test_artifacts_leave_out_hidden_files_and_a_lone_match_has_no_folder(run_jobs):
    run = run_jobs("""
        one:
          name: one
          steps:
          - run: mkdir out; touch out/a out/.hidden
          - {uses: actions/upload-artifact@v7, with: {name: bmk_1, path: out}}
          - {uses: actions/download-artifact@v8, with: {pattern: bmk_*, path: lone}}
          - {uses: actions/upload-artifact@v7, with: {name: bmk_2, path: out/a}}
          - {uses: actions/download-artifact@v8, with: {pattern: bmk_*, path: both}}
          - run: find lone both -type f | sort
          - {uses: actions/upload-artifact@v7, with: {name: bmk_2, path: out}}
    """)
    assert run.jobs[0].log.startswith("both/bmk_1/a\nboth/bmk_2/a\nlone/a\n")
    assert run.outcome == {"one": "failure"} and "bmk_2 already exists" in run.jobs[0].log


@pytest.mark.parametrize(
    ("job", "named"),
    [
        ("container: alpine", "container"),
        ("steps: [{run: pwd, working-directory: a}]", "working-directory"),
        ("steps: [{uses: actions/cache@v4}]", "actions/cache"),
        ("steps: [{uses: actions/checkout@v7, with: {lfs: true}}]", "lfs"),
        ("steps: [{uses: actions/checkout@v7}, {run: ./dev nox -s lint || true}]", "nox -s lint"),
        ("strategy: {matrix: {include: [{a: 1}]}}", "include"),
        ("strategy: {matrix: {a: []}}", "not empty"),
        ("if: needs.other.result", "other"),
    ],
)
def test_what_is_not_simulated_is_an_error(run_jobs, job, named):
    with pytest.raises(Unsupported, match=named):
        run_jobs(f"\none: {{name: one, {job}}}")


@pytest.mark.parametrize("on", ["push: {paths-ignore: [a]}", "push: {paths: ['*.md']}"])
def test_a_filter_that_is_not_simulated_is_an_error(run_jobs, on):
    with pytest.raises(Unsupported):
        run_jobs("\none: {name: one}", on)
