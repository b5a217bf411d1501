"""Readers of what a repository holds: git, a revision, text and YAML."""
