"""Reads bash scripts without running them: parsing, and evaluation over values that may be unknown."""
