"""The shape of the package. `lint-imports` holds the direction of imports between its top-level packages."""

import ast
from collections import Counter
from graphlib import TopologicalSorter

import pytest

from tests.support import PROJECT

SOURCE = PROJECT / "utils"


@pytest.fixture(scope="module")
def statements():
    """The imports and classes of each module, with those inside functions."""
    found = {}
    for file in SOURCE.glob("sweepgate/**/*.py"):
        module = ".".join(file.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__")
        nodes = ast.walk(ast.parse(file.read_bytes()))
        found[module] = [n for n in nodes if isinstance(n, ast.Import | ast.ImportFrom | ast.ClassDef)]
    return found


def imported(nodes, modules):
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "a relative import cannot be followed here"
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in modules else node.module for name in names)


def test_there_are_at_most_nine_packages():
    assert 0 < len(list(SOURCE.glob("sweepgate/*/__init__.py"))) <= 9


def test_no_modules_import_each_other_in_a_cycle(statements):
    graph = {name: statements.keys() & imported(nodes, statements) for name, nodes in statements.items()}
    order = list(TopologicalSorter(graph).static_order())  # It raises CycleError, which names the cycle.
    assert order.index("sweepgate.core.findings") < order.index("sweepgate.cli.program")


def test_no_class_name_is_used_twice(statements):
    names = Counter(
        node.name for nodes in statements.values() for node in nodes if isinstance(node, ast.ClassDef)
    )
    assert names["Point"] == 1
    assert [name for name, times in names.items() if times > 1] == []
