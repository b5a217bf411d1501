"""The results database: its tables, their migrations, and the selection of the published curves."""

URL_VARIABLE = "SWEEPGATE_DATABASE_URL"
DEFAULT_FILE = "results.db"
