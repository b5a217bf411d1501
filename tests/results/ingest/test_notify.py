import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from sweepgate.cli.standin.state import SimulatedClock
from sweepgate.core.github import clock
from tests.support.artifacts import fixed_row
from tests.support.results import changelog, curve, entry
from tests.support.running import run_task

SECRET = "a-secret-of-the-site"


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.posts.append((self.path, self.headers["Authorization"], body))
        self.send_response(self.server.statuses.pop(0) if self.server.statuses else 200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    """The site and Slack in one. It answers with `statuses`, then with 200."""
    with HTTPServer(("127.0.0.1", 0), Receiver) as server, clock.using(SimulatedClock()):
        server.posts, server.statuses = [], []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        root = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("SWEEPGATE_SITE_URL", root)
        monkeypatch.setenv("SWEEPGATE_SITE_SECRET", SECRET)
        monkeypatch.setenv("SLACK_WEBHOOK_URL", f"{root}/hook")
        yield server
        server.shutdown()


def test_success_invalidates_the_cache_with_retries_and_is_silent_on_slack(server, sqlite, run_folder):
    server.statuses = [503, 429]
    sqlite.ingest(run_folder(curve(4)))
    assert server.posts == [("/api/v1/invalidate", f"Bearer {SECRET}", {})] * 3


def test_a_failed_invalidation_fails_the_ingest_but_keeps_the_rows(server, sqlite, run_folder):
    server.statuses = [500] * 4
    actions = {"GITHUB_REPOSITORY": "acme/bench", "GITHUB_RUN_ID": "99"}
    result = sqlite.run("ingest", "--dir", run_folder(curve(4)), "--source-run", 7, env=actions)
    assert (result.code, result.rules("error"), sqlite.published()) == (1, ["cache-invalidation"], [("7", 4)])
    path, authorization, body = server.posts[4]
    assert (path, authorization) == ("/hook", None)
    assert "run 7 failed" in body["text"]
    assert "/acme/bench/actions/runs/99|" in body["text"]
    assert SECRET not in result.text


def test_unmapped_names_are_reported_even_after_a_failure(server, sqlite, run_folder, tmp_path):
    mixed = changelog(entry(append_only=True), entry())
    folder, report = run_folder([fixed_row(hw="<!channel>")], files=mixed), tmp_path / "unmapped.json"
    assert sqlite.run("ingest", "--dir", folder, env={"UNMAPPED_ENTITIES_OUTPUT": str(report)}).code == 1
    assert json.loads(report.read_text()) == {
        "models": [],
        "hardware": ["<!channel>"],
        "precisions": [],
        "datasets": [],
    }
    assert [path for path, _, _ in server.posts] == ["/hook", "/hook"]
    assert "hardware: &lt;!channel&gt;" in server.posts[0][2]["text"]


def test_trouble_with_slack_only_warns(server, sqlite, run_folder):
    server.statuses = [200, 404]
    assert "slack" in sqlite.ingest(run_folder(curve(4, precision="q3"))).rules("warning")


def test_without_unmapped_names_there_is_no_report(sqlite, run_folder, tmp_path):
    sqlite.ingest(run_folder(curve(4)), env={"UNMAPPED_ENTITIES_OUTPUT": str(tmp_path / "unmapped.json")})
    assert not (tmp_path / "unmapped.json").exists()


def test_staging_has_its_own_database_and_tells_nobody(server, run_folder, tmp_path):
    (tmp_path / "payload.json").write_text('{"run-id": 7, "database-target": "staging"}')
    flags = "ingest", "--dir", run_folder(curve(4, precision="q3")), "--payload", "payload.json"
    assert "SWEEPGATE_DATABASE_URL_STAGING" in run_task(*flags, cwd=tmp_path).err
    assert run_task(*flags, cwd=tmp_path, env={"SWEEPGATE_DATABASE_URL_STAGING": "staging.db"}).code == 0
    assert ([file.name for file in tmp_path.glob("*.db")], server.posts) == (["staging.db"], [])
