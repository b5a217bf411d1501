"""Runs matrix rows through their launchers and leaves a folder of artifacts."""
