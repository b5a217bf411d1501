"""The task suite. `invoke --list` names the tasks; the installed `sweepgate` command offers the same."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent / "utils"))

from sweepgate.cli.program import namespace, refuse_stray_password

refuse_stray_password(sys.argv[1:])

__all__ = ["namespace"]
