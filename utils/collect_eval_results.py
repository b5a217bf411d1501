#!/usr/bin/env python3
"""Gathers the jobs' eval scores into one aggregate."""

from sweepgate.scripts.collect_eval_results import main

if __name__ == "__main__":
    raise SystemExit(main())
