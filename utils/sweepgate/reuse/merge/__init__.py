"""Takes a PR to its merge with reuse authorized, its checks green and its head pinned."""
