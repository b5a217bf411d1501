"""What a config runs at a revision, and whether a change touched it."""
