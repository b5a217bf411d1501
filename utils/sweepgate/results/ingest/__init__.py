"""Loading a run's artifacts into the database."""
