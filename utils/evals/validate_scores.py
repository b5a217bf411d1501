#!/usr/bin/env python3
"""Holds an eval job's scores to the thresholds."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from sweepgate.scripts.validate_scores import main

if __name__ == "__main__":
    raise SystemExit(main())
