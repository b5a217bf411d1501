#!/usr/bin/env python3
"""Prepares a PR's changelog for its merge."""

from sweepgate.scripts.prepare_perf_changelog_merge import main

if __name__ == "__main__":
    raise SystemExit(main())
