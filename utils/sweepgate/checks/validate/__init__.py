"""Every offline rule for a change. The registry imports each module here, and so finds its rules."""
