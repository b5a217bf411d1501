#!/usr/bin/env python3
"""Counts how many of a run's jobs succeeded on each cluster."""

from sweepgate.scripts.calc_success_rate import main

if __name__ == "__main__":
    raise SystemExit(main())
