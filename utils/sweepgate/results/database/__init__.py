"""The results database: its tables, their migrations, and the selection of the published curves."""
