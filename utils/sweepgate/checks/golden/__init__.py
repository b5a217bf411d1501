"""Golden acceptance lengths: the curves, the look-up, each engine's setting and the launch-time injection."""
