"""A sweep's artifacts: the rows they hold, how jobs and collectors make them, and whether they are sound."""
