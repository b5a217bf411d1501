"""Guards an LLM benchmark monorepo on the road from a config change to published numbers."""

__version__ = "0.2.0"
