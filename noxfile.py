"""The sessions that CI runs. Flags go after `--`, as in `nox -s gate -- --base main`."""

import os
import shutil
from pathlib import Path

import nox

nox.options.default_venv_backend = "uv|virtualenv"
nox.options.reuse_venv = "yes"
nox.options.sessions = ["gate", "lint", "tests"]

ROOT = Path(__file__).parent
SOURCE = {"PYTHONPATH": str(ROOT / "utils")}


UNDER_ALL: list[str] = []  # the sessions that `all` has started, which skip what this machine cannot run


def install(session: nox.Session, *groups: str) -> None:
    project = nox.project.load_toml(ROOT / "pyproject.toml")
    packages = [*project["project"]["dependencies"], *nox.project.dependency_groups(project, *groups)]
    session.install("--constraint", "requirements-dev.txt", *packages)


def require(session: nox.Session, lacking: list[str], remedy: str) -> None:
    if lacking:
        stop = session.skip if session.name in UNDER_ALL else session.error
        stop(f"no {', '.join(lacking)}: {remedy}")


def absent(*programs: str) -> list[str]:
    """Of `a/b`, either program will do."""
    return [names for names in programs if not any(map(shutil.which, names.split("/")))]


def pytest(session: nox.Session, *args: str) -> None:
    # Many tests start Python, and without bytecode each of them would compile every library again.
    session.run("pytest", "-q", *args, *session.posargs, env={"PYTHONDONTWRITEBYTECODE": None})


@nox.session(name="all", python=False)
def everything(session: nox.Session) -> None:
    """Every check that this machine can run. The summary names those that were skipped, and why."""
    UNDER_ALL.extend(["lint", "tests", "slow", "conformance", "services", "gate"])
    for name in UNDER_ALL:
        session.notify(name, posargs=[])


@nox.session
def gate(session: nox.Session) -> None:
    """Judge the change that the Actions event names or, outside Actions, this branch."""
    session.install("--no-deps", "--requirement", "requirements-gate.txt")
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
    corpus = Path(os.environ.get("SWEEPGATE_CORPUS", ROOT.parent / "shared" / "corpus"))
    require(session, [] if corpus.is_dir() else ["corpus"], "name its folder in SWEEPGATE_CORPUS")
    install(session, "test")
    pytest(session, "--numprocesses=auto", "-m", "corpus and not service")


@nox.session
def services(session: nox.Session) -> None:
    """The tests that start PostgreSQL, Chromium, Slurm or a model server."""
    browsers = "chromium/chromium-browser/google-chrome"
    require(session, absent("psql", "sbatch", "munge", "curl", browsers), "run .ci/packages.sh as root")
    require(session, absent("micromamba/mamba/conda"), "install one, which fetches the model server")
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
    require(session, absent("actionlint"), "install it to check the workflows; the other linters passed")
    session.run("actionlint", external=True)


@nox.session
def bench(session: nox.Session) -> None:
    """Measure speed and memory; `-- --help` lists the options."""
    install(session, "bench")
    session.install("--no-deps", "--force-reinstall", ".")
    session.run("python", "-m", "tests.bench", *session.posargs)


@nox.session
def docs(session: nox.Session) -> None:
    """Write the reference pages for commands, rules and settings from the code."""
    install(session)
    session.run("python", "-m", "sweepgate.cli.reference", "docs", env=SOURCE)


@nox.session
def pin(session: nox.Session) -> None:
    """Write the requirements files from pyproject.toml; `-- --upgrade` moves the pins."""
    session.install("uv")
    resolve = (
        "uv",
        "pip",
        "compile",
        "--quiet",
        "--universal",
        "--no-header",
        "--no-annotate",
        "--python-version=3.11",
    )
    groups = [f"--group={name}" for name in nox.project.load_toml("pyproject.toml")["dependency-groups"]]
    session.run(*resolve, "pyproject.toml", *groups, "-o", "requirements-dev.txt", *session.posargs)
    pinned = (*resolve, "-c", "requirements-dev.txt")
    session.run(*pinned, "pyproject.toml", "--group=tooling", "-o", "requirements.txt")
    session.run(*pinned, "--group=gate", "-o", "requirements-gate.txt")
