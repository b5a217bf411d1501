"""Names the slip behind a YAML syntax error."""

import re

from ruamel.yaml.error import MarkedYAMLError

from sweepgate.core.errors import BadFile
from sweepgate.core.findings import Location
from sweepgate.core.text import CONFLICT_MARKER

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")
_NO_BREAK_SPACE = re.compile(r"^ *(?:-|(?:- )?[\w.-]+:)?\u00a0", re.MULTILINE)
_CHECK_INDENT = "Check the indentation and quotes of this line and the one above."


def explain(text: str, path: str, first_line: int, fault: MarkedYAMLError | None) -> BadFile:
    line, message, fix = _diagnose(text, fault)
    return BadFile(message, Location(path, line + first_line), fix=fix, rule="yaml-syntax")


def _diagnose(text: str, fault: MarkedYAMLError | None) -> tuple[int, str, str]:
    if found := CONFLICT_MARKER.search(text):
        fix = "Finish the merge, and remove the markers."
        return text.count("\n", 0, found.start()), "A conflict marker is left in the file.", fix
    if found := _CONTROL_CHARACTER.search(text):
        message = f"The control character U+{ord(found[0]):04X} is not allowed in YAML."
        return text.count("\n", 0, found.start()), message, "Delete it."
    if fault is None or fault.problem_mark is None:
        return 0, "The file is not valid YAML.", "Check its `%` directives and backslash escapes."
    line, problem = fault.problem_mark.line, str(fault.problem)
    source = "".join(text.split("\n")[line : line + 1])
    if "'\\t'" in problem or re.match(r" *\t", source):
        return line, "A tab is used where YAML allows only spaces.", "Replace the tab with spaces."
    if (found := _NO_BREAK_SPACE.search(text)) and (first := text.count("\n", 0, found.start())) <= line:
        return first, "A no-break space (U+00A0) stands where YAML needs a space.", "Type a plain space."
    if "quoted scalar" in str(fault.context) and "escape" not in problem:
        return fault.context_mark.line, "The quote opened here is never closed.", "Add the closing quote."
    if "mapping values are not allowed" in problem:
        fix = "Quote text that holds `: `; otherwise check the indentation of this line and the one above."
        return line, "YAML reads the colon on this line as a key where none can stand.", fix
    return line, f"Invalid YAML: {problem}.", _CHECK_INDENT
