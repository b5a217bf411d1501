"""Which of this project's own files are on a point's path, judged on a copy of them."""

import ast

import pytest

from sweepgate.core.git import Checkout
from sweepgate.core.settings import load_settings
from sweepgate.core.settings.sections import ExecutionSettings
from sweepgate.execution.compare import compare_execution
from sweepgate.plan.configs.catalog import load_configs
from tests.support import PROJECT
from tests.support.repos import Repo

OWN = "utils/sweepgate/"
ROW_MAKER, WORDING = f"{OWN}results/artifacts/raw_result.py", f"{OWN}core/wording.py"
DOUBLED = ('"tput_per_gpu": total', '"tput_per_gpu": 2 * total')


@pytest.fixture(scope="module")
def _template(tmp_path_factory, sealed_environment):
    tree = Checkout(PROJECT).working_tree()
    paths = [path for path in tree.entries if not path.startswith(("tests/", "docs/"))]
    return Repo.create(tmp_path_factory.mktemp("project"), {path: tree.read(path) for path in paths})


@pytest.fixture
def project(_template, tmp_path):
    return _template.copy(tmp_path / "repo")


def verdict_after(repo, path, old, new):
    """Of a PR that makes this edit after its sweep."""
    swept = repo.commit()
    repo.replace(path, old, new)
    checkout = repo.checkout()
    source, merged = checkout.commit(swept), checkout.commit(repo.commit())
    keys = [key for key in load_configs(source).keys if key.endswith("llamacpp")]
    return compare_execution(checkout, source, merged, keys).verdict


@pytest.mark.parametrize(
    ("path", "old", "new", "verdict"),
    [
        (ROW_MAKER, *DOUBLED, "changed"),
        (f"{OWN}sweep/harvest.py", "aggregate_row(", "doubled(", "changed"),
        (f"{OWN}plan/environment.py", '"0.8"', '"1.0"', "changed"),
        (f"{OWN}sweep/launch.py", "os.environ", "(os.environ | {'TP': '1'})", "changed"),
        (f"{OWN}results/power/energy.py", "total += ", "total += 2 * ", "changed"),
        (ROW_MAKER, '"""', '"""Reworded. ', "same"),
        (WORDING, '"""', '"""Reworded. ', "same"),
        (WORDING, "\ndef ", "\nWIDTH = 80\n\n\ndef ", "same"),
    ],
    ids=[
        "row",
        "harvest",
        "environment",
        "launch",
        "power",
        "docstring on the path",
        "docstring off it",
        "wording",
    ],
)
@pytest.mark.slow
def test_only_the_environment_and_the_making_of_a_row_count(project, path, old, new, verdict):
    assert verdict_after(project, path, old, new) == verdict


@pytest.mark.slow
def test_a_version_with_another_layout_counts_as_a_whole(project):
    elsewhere = f"{OWN}artifacts/raw_result.py"
    project.write({elsewhere: (PROJECT / ROW_MAKER).read_text(), ROW_MAKER: None})
    assert verdict_after(project, elsewhere, *DOUBLED) == "changed"


def test_a_fork_that_installs_the_package_has_its_drop_in_script_on_the_path(project):
    project.git("rm", "-r", "--quiet", OWN)
    assert verdict_after(project, "utils/process_result.py", "main()", "main([])") == "changed"


def test_the_modules_that_make_a_row_take_no_value_from_one_that_is_off_the_path():
    own = load_settings(Checkout(PROJECT).working_tree())[ExecutionSettings].own_code
    # These report faults, read and write files, or name things.
    harmless = {
        "core/cache",
        "core/errors",
        "core/limits",
        "core/output/console",
        "core/text",
        "core/findings",
        "plan/configs/schema",
        "results/agentic/verdict",
    }
    harmless |= {f"results/artifacts/{name}" for name in ("layout", "row_checks")}
    annotations = {"Arm", "NameSettings"}
    imported = {
        node.module.removeprefix("sweepgate.").replace(".", "/")
        for name in own.always
        for node in ast.walk(ast.parse((PROJECT / OWN / name).read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("sweepgate.")
        if not {alias.name for alias in node.names} <= annotations
    }
    assert imported - harmless <= {name.removesuffix(".py") for name in own.always}
