"""A real one-node Slurm on loopback, with eight pretend GPUs. It needs Debian's slurm-wlm and munge."""

import getpass
import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from tests.support.sweeps import wait_until

_SETTINGS = """\
ClusterName=local
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0
KillWait=2
GresTypes=gpu
NodeName={host} NodeAddr=127.0.0.1 CPUs=1 Gres=gpu:8
PartitionName=main Nodes=ALL Default=YES State=UP
"""


class Slurm:
    def __init__(self, folder):
        self.env = {"SLURM_CONF": f"{folder}/slurm.conf"}

    def ask(self, *command):
        done = subprocess.run(command, env=os.environ | self.env, capture_output=True, text=True)
        return done.stdout.strip()

    def queue(self, *flags):
        return self.ask("squeue", "--noheader", "--format", "%T", *flags).split()


@contextmanager
def running_slurm():
    search = f"{os.environ['PATH']}:/usr/sbin"
    assert shutil.which("slurmd", path=search), "Run: apt-get install --no-install-recommends slurm-wlm munge"
    with ExitStack() as stack:
        # Not under pytest's folder: munge wants one that all may enter, and a socket's path must be short.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="slurm-")))
        _configure(folder)
        slurm = Slurm(folder)
        env = os.environ | slurm.env | {"PATH": search}
        subprocess.run(["mungekey", "--create", "--keyfile", folder / "munge.key"], env=env, check=True)
        files = (f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "seed"))
        munged = ["munged", "--foreground", f"--socket={folder}/munge.socket", *files]
        for command in (munged, ["slurmctld", "-D", "-c"], ["slurmd", "-D"]):
            daemon = stack.enter_context(subprocess.Popen(command, env=env))
            stack.callback(daemon.terminate)
            wait_until((folder / "munge.socket").exists)
        wait_until(lambda: slurm.ask("sinfo", "--noheader", "--format", "%T") == "idle")
        try:
            yield slurm
        finally:
            slurm.ask("scancel", "--partition", "main")
            wait_until(lambda: not slurm.queue())


def _configure(folder):
    folder.chmod(0o755)
    with socket.create_server(("127.0.0.1", 0)) as one, socket.create_server(("127.0.0.1", 0)) as other:
        ports = one.getsockname()[1], other.getsockname()[1]
    host = socket.gethostname().partition(".")[0]
    settings = _SETTINGS.format(host=host, ports=ports, user=getpass.getuser(), folder=folder)
    (folder / "slurm.conf").write_text(settings)
    (folder / "cgroup.conf").write_text(
        "CgroupPlugin=cgroup/v1\n"
    )  # unused, but v2 would ask systemd for a scope
    (folder / "gres.conf").write_text(f"Name=gpu File={folder}/gpu[0-7]\n")
    for index in range(8):
        (folder / f"gpu{index}").symlink_to(os.devnull)  # Slurm accepts only a device file
