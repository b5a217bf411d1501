import pytest

from sweepgate.core.errors import CannotCheck
from sweepgate.core.github.access import api_root, find_token
from sweepgate.core.github.links import parse_run

PUBLIC, ENTERPRISE = "https://api.github.com", "https://git.example.invalid/api/v3"


@pytest.fixture
def gh(tmp_path, monkeypatch):
    """A `gh` that is logged in to github.com alone."""
    (tmp_path / "gh").write_text('#!/bin/sh\n[ "$3" = --hostname=github.com ] && echo stored\n')
    (tmp_path / "gh").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))


def test_the_api_root_in_order_of_precedence(monkeypatch):
    monkeypatch.setenv("GITHUB_API_URL", ENTERPRISE + "/")
    assert api_root() == "http://127.0.0.1:9"
    monkeypatch.delenv("SWEEPGATE_API_URL")
    assert api_root() == ENTERPRISE
    monkeypatch.delenv("GITHUB_API_URL")
    assert api_root() == PUBLIC


@pytest.mark.parametrize("root", ["api.github.com", "ftp://host", "http://", "http://host:port"])
def test_an_api_root_that_is_no_url_is_named(monkeypatch, root):
    monkeypatch.setenv("SWEEPGATE_API_URL", root)
    with pytest.raises(CannotCheck, match="SWEEPGATE_API_URL"):
        api_root()


def test_tokens_in_order_of_precedence(gh, monkeypatch):
    assert find_token(PUBLIC) == "stored"
    for name in ("GITHUB_TOKEN", "GH_TOKEN"):
        monkeypatch.setenv(name, f"from-{name}\r\n")
        assert find_token(PUBLIC) == find_token(ENTERPRISE) == f"from-{name}"
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", "enterprise")
    assert (find_token(PUBLIC), find_token(ENTERPRISE)) == ("from-GH_TOKEN", "enterprise")


@pytest.mark.parametrize("root", [ENTERPRISE, "http://127.0.0.1:9", "http://api.github.com"])
def test_a_stored_token_is_only_for_its_own_host(gh, root):
    with pytest.raises(CannotCheck, match="No GitHub token"):
        find_token(root)


def test_a_mangled_token_is_refused_unseen(monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "half\nhidden")
    with pytest.raises(CannotCheck, match="GH_TOKEN") as failure:
        find_token(PUBLIC)
    assert "hidden" not in str(failure.value)


@pytest.mark.parametrize("tail", ["", "/", "/attempts/2", "/job/5#step:3:1", "?pr=7"])
def test_a_run_is_given_by_id_or_address(tail):
    assert parse_run(f"https://github.com/ACME/bench/actions/runs/42{tail}", "acme/bench") == 42
    assert parse_run(" 42 ", "acme/bench") == 42


@pytest.mark.parametrize("text", ["", "0", "42/x", "٤٢", "https://github.com/acme/other/actions/runs/42"])
def test_anything_else_is_no_run(text):
    with pytest.raises(CannotCheck):
        parse_run(text, "acme/bench")
