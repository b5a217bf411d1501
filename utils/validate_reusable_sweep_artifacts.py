#!/usr/bin/env python3
"""Checks that a downloaded run's results are fit to publish."""

from sweepgate.scripts.validate_reusable_sweep_artifacts import main

if __name__ == "__main__":
    raise SystemExit(main())
