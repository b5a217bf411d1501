import io
import json
import threading

import pytest

from sweepgate.cli.standin.http import HttpReply, LoopbackServer
from sweepgate.core.github import clock, transport
from sweepgate.core.github.client import GitHub, connect
from sweepgate.core.github.errors import GitHubError, NotFound, Rejected, ReplyLost
from tests.support.faults import cut_short


@pytest.fixture
def number(github):
    return github.add_pull("topic", github.main).number


@pytest.fixture
def elsewhere():
    """A second host, which records what it is asked."""
    asked = []
    server = LoopbackServer(lambda request: asked.append(request) or HttpReply(200, b"[]"))
    yield server.url, asked
    server.close()


def answering(github, operation, answer, times=1):
    github.faults.add(operation, lambda serve: answer, times=times)


@pytest.mark.parametrize("status", [500, 502, 503, None])
def test_a_read_is_repeated_after_a_passing_fault(github, number, status):
    github.faults.fail("get_pull", status, times=3)
    client = github.client()
    assert client.pull(number).number == number
    assert (len(github.requests), github.clock.slept) == (4, [0.5, 2, 5])


def test_a_read_gives_up_in_the_end(github, number):
    github.faults.fail("get_pull", times=99)
    with pytest.raises(GitHubError, match=r"Could not read PR 101 in acme/bench in 4 tries: .* answered 502"):
        github.client().pull(number)


@pytest.mark.parametrize(("fault", "landed"), [("fail", 0), ("lose_reply", 1)])
@pytest.mark.parametrize("status", [502, None])
def test_an_unsafe_write_is_never_repeated(github, number, fault, landed, status):
    getattr(github.faults, fault)("create_comment", status)
    with pytest.raises(ReplyLost, match="may have landed"):
        github.client().create_comment(number, "Hello")
    assert (len(github.requests), len(github.pull(number).comments)) == (1, landed)


def test_a_write_with_an_unreadable_reply_counts_as_lost(github, number):
    answering(github, "create_comment", HttpReply(201, b"<html>"))
    with pytest.raises(ReplyLost):
        github.client().create_comment(number, "Hello")


def test_a_silent_server_times_out(github, number, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr(transport, "TIMEOUT", (5, 0.01))
    github.faults.add("dispatch", lambda serve: released.wait() and None)
    with pytest.raises(ReplyLost, match="timed out"):
        github.client().dispatch("ingest-results", {})
    released.set()


def test_safe_writes_are_repeated(github, number):
    github.faults.lose_reply("add_labels")
    github.client().add_labels(number, "keep")
    assert github.pull(number).labels == ["keep"]


@pytest.mark.parametrize(
    ("kind", "waits"), [("primary", [31, 31]), ("retry-after", [30, 30]), ("secondary", [60, 120])]
)
def test_rate_limits_are_waited_out_even_for_writes(github, number, kind, waits):
    github.faults.rate_limit("create_comment", kind, times=2)
    github.client().create_comment(number, "Hello")
    assert (github.clock.slept, len(github.pull(number).comments)) == (waits, 1)


@pytest.mark.parametrize("limit", [{"seconds": 3000}, {"kind": "secondary", "times": 99}])
def test_a_rate_limit_that_lasts_is_an_error(github, number, limit):
    github.faults.rate_limit(**limit)
    with pytest.raises(GitHubError, match="rate limit is used up"):
        github.client().pull(number)
    assert sum(github.clock.slept) <= 900


def test_a_plain_403_is_no_rate_limit(github, number):
    with pytest.raises(Rejected, match="403") as refusal:
        github.client("stranger").add_labels(number, "x")
    assert (refusal.value.status, github.clock.slept) == (403, [])


def test_unchanged_pages_come_from_memory_with_their_links(github, number):
    for index in range(101):
        github.comment(number, str(index))
    client, statuses = github.client(), []

    def watch(serve):
        statuses.append((answer := serve()).status)
        return answer

    github.faults.add("list_comments", watch, times=99)
    assert client.comments(number) == client.comments(number)
    github.comment(number, "new")
    assert len(client.comments(number)) == 102
    assert statuses == [200, 200, 304, 304, 304, 200]


@pytest.mark.parametrize("header", ["Link", "Location"])
def test_the_token_never_follows_a_reply_to_another_host(github, number, elsewhere, header):
    url, asked = elsewhere
    value = f'<{url}/next>; rel="next"' if header == "Link" else url
    answering(github, "list_comments", HttpReply(200 if header == "Link" else 301, b"[]", {header: value}))
    with pytest.raises(GitHubError, match="another host"):
        github.client().comments(number)
    assert asked == []


def test_a_redirected_post_stays_a_post(github, number):
    moved = HttpReply(301, headers={"Location": f"/repos/ACME/bench/issues/{number}/comments"})
    answering(github, "create_comment", moved)
    assert github.client().create_comment(number, "Hello").text == "Hello"


def test_netrc_neither_replaces_the_token_nor_reaches_storage(github, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login other password secret\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(transport, "_LOOPBACK", ())
    job = github.runs.add_job(github.add_push_run(github.main), "setup", "success", "\ufeffthe log")
    assert github.client().job_log(job.id) == "the log"


@pytest.mark.parametrize("broken", [cut_short(b"x" * 300_000), HttpReply(403), None])
def test_a_broken_download_starts_again_from_a_fresh_link(github, broken):
    run = github.add_push_run(github.main, artifacts={"results": b"whole"})
    answering(github, "blob", broken)
    client, file = github.client(), io.BytesIO()
    client.download_artifact(client.artifacts(run.id)[0], file, most_bytes=10**6)
    assert file.read() == b"whole"
    assert [request.operation for request in github.requests].count("download_artifact") == 2


def test_downloads_stop_at_the_limit_and_name_expiry(github):
    run = github.add_push_run(github.main, artifacts={"results": b"x" * 11})
    client = github.client()
    [artifact] = client.artifacts(run.id)
    with pytest.raises(GitHubError, match="larger than 10 bytes"):
        client.download_artifact(artifact, io.BytesIO(), most_bytes=10)
    github.clock.advance(days=91)
    with pytest.raises(NotFound, match="expired"):
        client.download_artifact(artifact, io.BytesIO(), most_bytes=100)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (b'{"total_count": 0}', "missing required field `artifacts`"),
        (b"<html>", "not JSON"),
        (b"[]", "object"),
    ],
)
def test_a_reply_of_another_shape_is_not_an_empty_list(github, body, cause):
    answering(github, "list_artifacts", HttpReply(200, body))
    with pytest.raises(GitHubError, match=cause):
        github.client().artifacts(1)


def test_pages_that_loop_are_an_error(github, number):
    answering(github, "list_comments", HttpReply(200, b"[]", {"Link": '<?page=2>; rel="next"'}), times=99)
    with pytest.raises(GitHubError, match="circle"):
        github.client().comments(number)


def test_an_error_body_is_cut_to_one_line(github, number):
    body = {"message": "Validation\nFailed", "errors": [{"code": "custom", "message": "x" * 999}]}
    answering(github, "get_pull", HttpReply(422, json.dumps(body).encode()))
    with pytest.raises(Rejected) as refusal:
        github.client().pull(number)
    assert refusal.value.reason == "Validation Failed: " + "x" * 281


def test_a_wrong_token_is_named_but_not_shown(github, number, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "not-the-token")
    with pytest.raises(Rejected, match="401") as refusal:
        connect(github.name).pull(number)
    assert "GH_TOKEN" in refusal.value.findings[0].fix
    assert "not-the-token" not in repr(refusal.value.findings)


def test_an_unreachable_host_fails_at_once_and_loses_no_write(github):
    gone = LoopbackServer(lambda asked: None)
    gone.close()
    with pytest.raises(GitHubError, match="cannot be reached") as failure:
        GitHub(github.name, transport.Transport(gone.url, "token")).create_comment(1, "Hello")
    assert not isinstance(failure.value, ReplyLost)
    assert github.clock.slept == []


def test_polling_backs_off_and_ends_at_the_timeout(github):
    assert len(list(clock.ticks(100))) == 9
    assert github.clock.slept == [1, 2, 4, 8, 16, 30, 30, 9]
