"""An address gives the database that was meant, or an error. Its password shows nowhere."""

import pytest

from sweepgate.results.database.address import parse_address
from tests.support.results import curve
from tests.support.running import run_task

URL = "postgresql://ann:hunter2@127.0.0.1:5432/results"
WAYS_TO_WRITE_IT = [
    " {url}",
    "{url}\n",
    '"{url}"',
    "'{url}'",
    "jdbc:{url}",
    "host={host} port={port} user={user} password=hunter2 dbname={name}",
    "password='hunter2' dbname={name} user={user} port={port} host={host}",
]


def written(form, url):
    parts = parse_address(url)
    return form.format(url=url, host=parts.host, port=parts.port, user=parts.username, name=parts.database)


@pytest.mark.parametrize("form", WAYS_TO_WRITE_IT)
def test_an_address_as_people_paste_it_is_the_same_address(form):
    assert parse_address(written(form, URL)) == parse_address(URL)


@pytest.mark.service
@pytest.mark.parametrize("db", ["postgres"], indirect=True)
def test_each_way_to_write_it_reaches_the_server(db, run_folder, tmp_path):
    folder, url = run_folder(curve(4)), db.url.replace("tests@", "tests:hunter2@")
    for run, form in enumerate(WAYS_TO_WRITE_IT, 1):
        variables = {"SWEEPGATE_DATABASE_URL": written(form, url)}
        result = run_task("ingest", "--dir", folder, "--source-run", run, cwd=tmp_path, env=variables)
        assert (result.code, "hunter2" in result.text) == (0, False)
    assert db.column("select count(*) from runs") == [len(WAYS_TO_WRITE_IT)]
    assert list(tmp_path.iterdir()) == [folder]


@pytest.mark.parametrize(
    "address",
    [
        ":memory:",
        "sqlite://",
        "sqlite:///:memory:",
        "sqlite:///file:hunter2?mode=memory&uri=true",
        "ann:hunter2@127.0.0.1/results",
        "postgresql//ann:hunter2@127.0.0.1/results",
        "postgresql:/ann:hunter2@127.0.0.1/results",
        "postgresql://ann:hunter2/results",
        "postgresql://ann:a@hunter2@127.0.0.1/results",
        "mysql://ann:hunter2@127.0.0.1/results",
        f"DATABASE_URL={URL}",
        f'"{URL}',
        f"psql {URL}",
        "Host=127.0.0.1;Username=ann;Password=hunter2",
        "host=127.0.0.1;password=hunter2",
        "host=127.0.0.1 password='hunter2",
        "${{ secrets.DATABASE }}",
        "$DATABASE_URL",
    ],
)
def test_anything_else_is_refused_and_makes_no_file(address, run_folder, tmp_path):
    folder = run_folder(curve(4))
    result = run_task("ingest", "--dir", folder, "--db", address, cwd=tmp_path)
    assert (result.code, "hunter2" in result.text) == (2, False)
    assert list(tmp_path.iterdir()) == [folder]


@pytest.mark.parametrize("words", [["--db", "host=127.0.0.1", "password=hunter2"], [URL]])
def test_an_address_that_is_split_or_lacks_its_flag_is_not_repeated(words, tmp_path):
    result = run_task("ingest", "--dir", ".", *words, cwd=tmp_path)
    assert (result.code, "hunter2" in result.text, "in quotes" in result.text) == (2, False, True)


@pytest.mark.parametrize("name", ["results.db", "my results/2026-08-01.sqlite", "résultats"])
def test_a_plain_name_is_a_file(name, run_folder, tmp_path):
    assert run_task("ingest", "--dir", run_folder(curve(4)), "--db", f" {name} ", cwd=tmp_path).code == 0
    assert (tmp_path / name).is_file()
