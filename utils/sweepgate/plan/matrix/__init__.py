"""From configs to matrix rows: expand, filter, select evals, fingerprint."""
