#!/usr/bin/env python3
"""Prints the plan for the changelog entries that a change adds."""

from sweepgate.scripts.process_changelog import main

if __name__ == "__main__":
    raise SystemExit(main())
