"""The `demo` task: a lost hand-over and its recovery, against the stand-in for GitHub."""
