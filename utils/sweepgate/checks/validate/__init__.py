"""Every offline rule for a change, and the two edits that help a contributor meet them."""
