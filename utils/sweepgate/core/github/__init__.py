"""The one client for GitHub's REST API. Start with `client.connect`."""
