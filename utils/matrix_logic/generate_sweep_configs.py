#!/usr/bin/env python3
"""Prints the matrix of some configs."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from sweepgate.scripts.generate_sweep_configs import main

if __name__ == "__main__":
    raise SystemExit(main())
