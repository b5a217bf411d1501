"""The plan: the jobs that a change starts, and their place in the queue."""
