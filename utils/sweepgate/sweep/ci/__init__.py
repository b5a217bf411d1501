"""What the jobs of the sweep workflow decide and do."""
