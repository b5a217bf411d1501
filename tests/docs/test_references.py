"""The docs name only what exists."""

import re

import pytest
from invoke.parser import Parser

from sweepgate.cli.program import namespace
from tests.support import PROJECT
from tests.support.pages import Page
from tests.support.repos import Repo

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").rglob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def commands(page):
    """The arguments of each task that a page's shell blocks run."""
    return [command.task_arguments for command in Page(page).commands() if command.task_arguments]


@each_page
def test_links_lead_to_a_file_and_heading(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


@each_page
def test_commands_name_real_tasks_and_flags(page):
    for arguments in commands(page):
        assert len(Parser(namespace.to_contexts()).parse_argv(arguments)) == 1, arguments


def test_the_golden_commands_run_on_this_repository():
    lookups = [words for words in commands(PROJECT / "docs/review.md") if words[0] == "golden"]
    results = [Repo(PROJECT).run(*words) for words in lookups]
    assert [result.code for result in results] == [0, 0, 0]
    assert "SGLANG_SIMULATE_ACC_LEN=2.49" in results[1].out
