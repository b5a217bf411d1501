#!/usr/bin/env python3
"""Tells the sweep workflow whether to skip a PR's sweep, or which run a push to main reuses."""

from sweepgate.scripts.find_reusable_sweep_run import main

if __name__ == "__main__":
    raise SystemExit(main())
