#!/usr/bin/env python3
"""Gathers the jobs' benchmark rows into one aggregate."""

from sweepgate.scripts.collect_results import main

if __name__ == "__main__":
    raise SystemExit(main())
