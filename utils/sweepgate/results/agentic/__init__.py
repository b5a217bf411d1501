"""From the raw output of an agentic replay to its row, and back to check the row."""
