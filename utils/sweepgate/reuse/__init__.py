"""Whether a merge may use the results of its PR's sweep, and of which run."""
