"""What did the user type? The tasks, the demo, and the stand-in for GitHub that the demo runs on."""
