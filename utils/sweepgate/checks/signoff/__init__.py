"""Verifies a code owner's sign-off, and holds the bot's other messages."""
