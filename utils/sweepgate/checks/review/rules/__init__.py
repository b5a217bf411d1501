"""One module for each rule. Its `check(scope)` yields findings, and what it found sound."""
