"""GPU power: from a sampler's files to the energy fields of a row, and an audit that says why they hold.

These files are on every benchmark's execution path, so an edit here has them all measured again.
"""
