"""Replays a failed hand-over from the sweep that already ran."""
