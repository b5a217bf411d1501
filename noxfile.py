"""The sessions that CI runs. Flags go after `--`, as in `nox -s gate -- --base main`."""

from pathlib import Path

import nox

nox.options.default_venv_backend = "uv|virtualenv"
nox.options.reuse_venv = "yes"
nox.options.sessions = ["gate", "lint", "tests"]

ROOT = Path(__file__).parent
SOURCE = {"PYTHONPATH": str(ROOT / "utils")}


def install(session: nox.Session, *groups: str) -> None:
    project = nox.project.load_toml(ROOT / "pyproject.toml")
    packages = [*project["project"]["dependencies"], *nox.project.dependency_groups(project, *groups)]
    session.install("--constraint", "requirements-dev.txt", *packages)


def pytest(session: nox.Session, *args: str) -> None:
    # Many tests start Python, and without bytecode each of them would compile every library again.
    session.run("pytest", "-q", *args, *session.posargs, env={"PYTHONDONTWRITEBYTECODE": None})


@nox.session
def gate(session: nox.Session) -> None:
    """Judge the change that the Actions event names or, outside Actions, this branch."""
    install(session)
    session.chdir(session.invoked_from)
    session.run("python", "-P", "-m", "sweepgate", "gate", *session.posargs, env=SOURCE)


@nox.session
def tests(session: nox.Session) -> None:
    """The tests that need neither the corpus nor a service."""
    install(session, "test")
    pytest(session, "--numprocesses=auto")


@nox.session
def slow(session: nox.Session) -> None:
    """Exhaustive variants of the tests, and installing the wheel."""
    install(session, "test")
    pytest(session, "--numprocesses=auto", "-m", "slow and not (corpus or service)")


@nox.session
def conformance(session: nox.Session) -> None:
    """Replay real InferenceX history. SWEEPGATE_CORPUS names the corpus folder."""
    install(session, "test")
    pytest(session, "--numprocesses=auto", "-m", "corpus and not service")


@nox.session
def services(session: nox.Session) -> None:
    """The tests that start PostgreSQL, Chromium, Slurm or a model server."""
    install(session, "test", "services")
    pytest(session, "-m", "service")


@nox.session
def lint(session: nox.Session) -> None:
    """ruff, mypy, the import direction, shellcheck, zizmor and actionlint."""
    install(session, "lint", "tooling")
    session.run("ruff", "check", ".", "dev")
    session.run("ruff", "format", "--check", ".", "dev")
    session.run("mypy")
    session.run("lint-imports", env=SOURCE)
    scripts = [
        str(path) for folder in (".ci", "benchmarks", "runners") for path in Path(folder).rglob("*.sh")
    ]
    session.run("shellcheck", "--external-sources", ".ci/run", *scripts)
    session.run("zizmor", "--offline", "--quiet", ".github/workflows")
    session.run("actionlint", external=True)


@nox.session
def bench(session: nox.Session) -> None:
    """Measure speed and memory; `-- --help` lists the options."""
    install(session, "bench")
    session.install("--no-deps", "--force-reinstall", ".")
    session.run("python", "-m", "tests.bench", *session.posargs)


@nox.session
def pin(session: nox.Session) -> None:
    """Write the two requirements files from pyproject.toml; `-- --upgrade` moves the pins."""
    session.install("uv")
    resolve = (
        "uv",
        "pip",
        "compile",
        "--quiet",
        "--universal",
        "--no-header",
        "--no-annotate",
        "pyproject.toml",
    )
    groups = [f"--group={name}" for name in nox.project.load_toml("pyproject.toml")["dependency-groups"]]
    session.run(*resolve, "--python-version=3.11", *groups, "-o", "requirements-dev.txt", *session.posargs)
    session.run(
        *resolve,
        "--python-version=3.11",
        "--group=tooling",
        "-c",
        "requirements-dev.txt",
        "-o",
        "requirements.txt",
    )
