"""The rules of a review. Each is given the scope, and yields findings and what it found sound."""
