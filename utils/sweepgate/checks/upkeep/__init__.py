"""The commonest edits to a repository, made in its text so that every other byte stays."""
