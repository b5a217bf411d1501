"""Runs a step's script under real bash, and serves its calls of `./dev` in this process, which is quick."""

import os
import socket
import subprocess
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest import mock

from sweepgate.cli import program
from sweepgate.cli.standin.samples import write_launcher_files
from sweepgate.core.github.expressions import Unsupported
from sweepgate.sweep.job import NodeJob

# Takes the place of `./dev` in a job's checkout. It writes down its call, and waits for the exit status.
DEV_SCRIPT = """\
#!/usr/bin/env bash
printf '%s\\0' "$PWD" "$@" > "$DEV_CALL/words"
env -0 > "$DEV_CALL/environment"
echo >&"$DEV_SOCKET"
read -r status <&"$DEV_SOCKET"
test ! -s "$DEV_CALL/stderr" || cat "$DEV_CALL/stderr" >&2
cat "$DEV_CALL/stdout"
exit "$status"
"""


def run_script(script: str, workspace: Path, variables: Mapping[str, str]) -> tuple[int, str]:
    """The script's exit status and its log."""
    ours, theirs = socket.socketpair()
    with TemporaryDirectory() as folder, Path(folder, "log").open("w+b") as log:
        bash = subprocess.Popen(
            ["bash", "--noprofile", "--norc", "-e", "-c", script],
            cwd=workspace,
            env={**variables, "DEV_CALL": folder, "DEV_SOCKET": str(theirs.fileno())},
            pass_fds=[theirs.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        theirs.close()
        with bash, ours:
            while ours.recv(1):  # nothing comes once the script has ended
                ours.sendall(b"%d\n" % _serve(Path(folder)))
        log.seek(0)
        return bash.returncode, log.read().decode()


def _serve(call: Path) -> int:
    folder, *words = os.fsdecode((call / "words").read_bytes()).split("\0")[:-1]
    assignments = os.fsdecode((call / "environment").read_bytes()).split("\0")[:-1]
    with (
        (call / "stdout").open("w", encoding="utf-8") as stdout,
        (call / "stderr").open("w", encoding="utf-8") as stderr,
        redirect_stdout(stdout),
        redirect_stderr(stderr),
        chdir(folder),
        mock.patch.dict(os.environ, (assignment.split("=", 1) for assignment in assignments), clear=True),
    ):
        try:
            return _dev(words)
        except SystemExit as stop:
            return int(stop.code or 0)


def _dev(words: list[str]) -> int:
    match words:
        case ["python", "--version"] | ["python", "-m", "pip", "install", *_]:
            pass  # these set up the environment, and ours is ready
        case ["python", script, *flags] if script == f"utils/{Path(script).stem}.py":
            return int(import_module(f"sweepgate.scripts.{Path(script).stem}").main(flags))
        case ["nox", "-s", "gate"]:
            program.main(["gate"])
        case ["python" | "nox", *_]:
            raise Unsupported(f"`./dev {' '.join(words)}` is not simulated.")
        case _:
            with _samples_for_launchers():
                program.main(words)
    return 0


@contextmanager
def _samples_for_launchers() -> Iterator[None]:
    with TemporaryDirectory() as folder:

        def command(job: NodeJob) -> list[str]:
            write_launcher_files(job, Path(folder, job.stem))
            return ["cp", "-R", f"{folder}/{job.stem}/.", "."]

        with (
            mock.patch.object(NodeJob, "command", property(command)),
            mock.patch("sweepgate.sweep.local.POLL_SECONDS", 0.002),
            mock.patch("signal.signal"),  # this may be a server's thread, which cannot catch signals
        ):
            yield
