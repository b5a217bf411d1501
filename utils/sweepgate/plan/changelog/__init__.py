"""`perf-changelog.yaml`, an append-only byte log: it is spliced, never dumped."""
