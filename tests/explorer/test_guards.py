import socket
from urllib.parse import urlsplit

import httpx
import psutil
import pytest

MAP = {"x": {"column": "x"}, "y": {"column": "y"}}
VIEW = {"axes": MAP, "window": [0, 1, 0, 1], "width": 10, "height": 10}


def test_alone_it_answers_on_loopback_with_its_token_and_tidies_up(serve, run, tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setenv("TMPDIR", str(temporary))
    address, server = serve(run.folder)
    root = f"http://{urlsplit(address).netloc}"
    with httpx.Client(timeout=120, trust_env=False) as http:
        page = http.get(address)
        assert page.status_code == 200 and "default-src 'none'" in page.headers["content-security-policy"]
        assert http.get(address[:-1], follow_redirects=True).text == page.text
        for path in ("/", "/api/run", "/static/main.js", "/wrong/api/run", urlsplit(address).path[:-2] + "/"):
            assert http.get(root + path).status_code == 403
        assert http.get(address, headers={"Host": "localhost:9999"}).status_code == 200
        assert http.get(address, headers={"Host": "localhost.example"}).status_code == 400
    listening = [own.laddr.ip for own in psutil.Process(server.pid).net_connections() if own.status == "LISTEN"]
    assert listening == ["127.0.0.1"]
    assert [path.stat().st_mode & 0o777 for path in temporary.iterdir()] == [0o700]
    server.terminate()
    assert server.wait() == 0 and not list(temporary.iterdir())


def test_a_taken_port_or_a_folder_that_is_no_run_is_refused(cli, run, tmp_path):
    assert "not a finished cosift run" in cli("explore", tmp_path, status=1).err
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "try another --port" in cli("explore", run.folder, "--port", taken.getsockname()[1], status=1).err


@pytest.mark.parametrize(
    ("route", "body", "message"),
    [
        ("picture", VIEW | {"width": 100_000}, "width: Input should be less"),
        ("picture", VIEW | {"window": [1, 1, 0, 1]}, "no area"),
        ("picture", VIEW | {"colours": {"column": "id"}}, "no classes in 'id'"),
        ("extent", MAP | {"x": {"column": "../summary: x"}}, "no numbers in"),
        ("statistics", {"choice": {"filter": {"ranges": [{"column": "gc", "low": 2, "high": 1}]}}}, "lower bound"),
        ("statistics", {"choice": {"steps": [{"part": {"row": 10**9}}]}}, "there is no row"),
        ("statistics", {"choice": {"steps": [{"part": {"row": 0}}] * 41}}, "at most 40"),
        ("statistics", {"choice": {"steps": [{"part": {"saved": "../../summary"}}]}}, "no saved selection"),
        ("maps/delete", {"name": "../../kmer_counts"}, "cannot be a name"),
        (
            "selections/save",
            {"name": "a", "choice": {"steps": [{"part": {"column": "component", "codes": [99]}}]}},
            "nothing",
        ),
        ("tasks", {"choice": {}, "work": {"kind": "spot_check", "against": "references", "count": 11}}, "count"),
        ("tasks", {"choice": {}, "work": {"kind": "sequence"}}, "only one"),
    ],
)
def test_bad_requests_are_refused_with_their_cause(finished, client_of, route, body, message):
    assert message in client_of(finished).refusal(route, **body)


def test_a_table_that_is_not_the_summarys_is_refused(finished, copy_of, client_of):
    run = copy_of(finished, component=["other"] * finished.summary.sequences)
    assert "not those that summary.json describes" in client_of(run).overview["detail"]


def test_large_and_unmarked_requests_are_refused(run, client_of):
    client = client_of(run)
    assert "4 MB" in client.refusal("record", 413, axes=MAP, id="x" * (5 << 20))
    assert client.http.post("/api/selections/save", json={"name": "a", "choice": {}}).status_code == 400
    assert not (run.folder / "curation").exists()


def test_read_only_writes_nothing_and_no_answer_names_a_folder(run, client_of, sample):
    client = client_of(run, read_only=True)
    assert "read-only" in client.refusal("selections/save", 403, name="a", choice={})
    assert "read-only" in client.refusal("edits/reassign", 403, name="a", choice={})
    assert "read-only" in client.refusal("tasks", 403, choice={}, work={"kind": "embed", "name": "a"})
    assert not (run.folder / "curation").exists()
    (run.folder / "curation").mkdir()
    (run.folder / "curation/edits.json").write_text("{")
    assert client.load()["stale_edits"].startswith("curation/edits.json: damaged")
    assert str(sample.reads.parent) not in str(client.overview)
