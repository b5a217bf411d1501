"""GitHub Actions for the stand-in: runs real workflow files. Start with `simulation.Simulation`."""
