"""A run against the published curves: `curves` pairs the points, and `verdict` tells a change from noise."""
