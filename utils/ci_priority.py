#!/usr/bin/env python3
"""Adds queue priorities to a plan."""

from sweepgate.scripts.ci_priority import main

if __name__ == "__main__":
    raise SystemExit(main())
