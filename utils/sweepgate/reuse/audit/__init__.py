"""Finds results that never landed, and results that are about to be lost."""
