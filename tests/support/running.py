"""Runs tasks and scripts as a user would, and keeps what they print."""

import contextlib
import io
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from unittest import mock

from tests.support import PROJECT


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err

    @property
    def json(self):
        return json.loads(self.out)

    def findings(self, severity=None, rule=None):
        found = self.json["findings"]
        return [f for f in found if severity in (None, f["severity"]) and rule in (None, f["rule"])]

    def rules(self, severity=None):
        return [finding["rule"] for finding in self.findings(severity)]


def run_main(main, *args, cwd=".", env=None, stdin=""):
    """Call a `main(argv)` in this process, which is far quicker than starting Python."""
    out, err = io.StringIO(), io.StringIO()
    with (
        contextlib.chdir(cwd),
        mock.patch.dict(os.environ, env or {}),
        mock.patch.object(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin.encode()), "utf-8")),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            code = main([str(arg) for arg in args])
        except SystemExit as stop:
            code = stop.code
    return Result(int(code or 0), out.getvalue(), err.getvalue())


def run_task(*args, cwd=".", env=None):
    from sweepgate.cli.program import main

    return run_main(main, *args, cwd=cwd, env=env)


def start_task(*args, env=None, **options):
    """Start the `sweepgate` command in a new process."""
    environment = os.environ | {"PYTHONPATH": str(PROJECT / "utils")} | (env or {})
    return subprocess.Popen([sys.executable, "-m", "sweepgate", *map(str, args)], env=environment, **options)


def run_script(script, *args, cwd=".", env=None, stdin=""):
    """Start a script of this project, such as `utils/ci_priority.py`, in a new process."""
    command = [sys.executable, PROJECT / script, *map(str, args)]
    environment = os.environ | (env or {})
    done = subprocess.run(
        command, cwd=cwd, env=environment, input=stdin, capture_output=True, encoding="utf-8"
    )
    return Result(done.returncode, done.stdout, done.stderr)
