"""Reading YAML. Every function raises `BadFile`, with a line, for text that cannot be parsed."""

from pathlib import Path

from sweepgate.core.revision import Revision
from sweepgate.core.text import decode, read_file
from sweepgate.core.yaml_document import Document


def parse_yaml(text: str, path: str, first_line: int = 1) -> Document:
    """`first_line` is for text cut from the middle of a file."""
    from sweepgate.core.yaml_tree import build_document

    return build_document(text, path, first_line)


def read_yaml(revision: Revision, path: str) -> Document | None:
    text = revision.text(path)
    return None if text is None else parse_yaml(text, path)


def read_yaml_file(path: Path) -> Document:
    return parse_yaml(decode(read_file(path), str(path)), str(path))
