"""Master configs and runners: reading them at any revision, and the rules they must meet."""
