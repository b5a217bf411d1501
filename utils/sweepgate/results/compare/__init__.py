"""Setting a run against the published curves."""
