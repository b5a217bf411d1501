"""Real git repositories in temporary folders."""

import shutil
import subprocess
from pathlib import Path

from sweepgate.core.git import Checkout
from tests.support import samples
from tests.support.running import run_task


class Repo:
    def __init__(self, path):
        self.path = Path(path)

    @classmethod
    def create(cls, path, files):
        repo = cls(path)
        repo.path.mkdir(parents=True, exist_ok=True)
        repo.git("init", "--quiet", "--template=", "--initial-branch=main")
        repo.commit(files, "Start")
        return repo

    def copy(self, path):
        return Repo(shutil.copytree(self.path, path, symlinks=True))

    def git(self, *args, check=True):
        done = subprocess.run(["git", *args], cwd=self.path, capture_output=True, encoding="utf-8")
        assert not (check and done.returncode), done.stdout + done.stderr
        return done.stdout.strip()

    def read(self, name):
        return (self.path / name).read_bytes().decode()

    def write(self, files):
        """Write text or bytes; None deletes."""
        for name, content in files.items():
            file = self.path / name
            if content is None:
                file.unlink()
            else:
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content.encode() if isinstance(content, str) else content)

    def replace(self, name, old, new):
        assert old in self.read(name)
        self.write({name: self.read(name).replace(old, new, 1)})

    def append(self, name, text):
        self.write({name: self.read(name) + text})

    def commit(self, files=None, message="Change"):
        self.write(files or {})
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

    def checkout(self):
        return Checkout(self.path)

    def run(self, *args, env=None):
        return run_task(*args, cwd=self.path, env=env)


def sample_repo(path):
    return Repo.create(path, samples.FILES)
