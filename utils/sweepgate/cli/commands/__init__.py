"""The tasks. Each module turns flags into a call and imports its work only when it runs."""
