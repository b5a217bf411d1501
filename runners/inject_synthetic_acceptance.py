#!/usr/bin/env python3
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "utils"))

from sweepgate.scripts.inject_synthetic_acceptance import main

sys.exit(main())
