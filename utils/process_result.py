#!/usr/bin/env python3
"""Turns a job's raw benchmark output into its row."""

from sweepgate.scripts.process_result import main

if __name__ == "__main__":
    raise SystemExit(main())
