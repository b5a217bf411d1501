"""`validate` for CI: the change and its labels come from the Actions event."""
