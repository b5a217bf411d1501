"""Commits that are built in the object store alone: no work tree, index or current branch is touched."""
