#!/usr/bin/env python3
"""Turns the raw output of an agentic replay into its row."""

from sweepgate.scripts.process_agentic_result import main

if __name__ == "__main__":
    raise SystemExit(main())
