# A result is measured again once it is older than this. With 0, nothing is ever carried.
most-days: 7
# An image tag with one of these words can name other software tomorrow, unless it also holds a date or a commit.
# So can a tag that holds no version at all.
moving-tags: [latest, main, master, nightly, dev, edge, stable]
# Globs of the files that could make up a result, or alter one on its way into an artifact.
# Nothing is carried from a commit whose PR had changed one of them.
reporting-code:
  - .github/workflows/*
  - .github/actions/*
  - dev
  - tasks.py
  - invoke.*
  - sitecustomize.py
  - noxfile.py
  - pyproject.toml
  - requirements*.txt
  - utils/*.py
  - utils/sweepgate/*
  - infx/*.py
