#!/usr/bin/env python3
"""Checks what a change does to the changelog."""

from sweepgate.scripts.validate_perf_changelog import main

if __name__ == "__main__":
    raise SystemExit(main())
