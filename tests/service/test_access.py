"""Keys, limits, and what a job may read."""

import hashlib
import socket
import stat
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosift.core.errors import CosiftError, UsageError
from cosift.core.params import File, Params
from cosift.gateway.app import describe_api
from cosift.gateway.context import Gateway
from cosift.gateway.settings import Settings
from cosift.pipeline.params import RunParams
from cosift.protocol.files import MOST_FILES, file_fields
from cosift.worker.operations import perform
from stack import eventually
from workbench import KEYS, WORKER_KEY, Bench, ListQueues

OPERATIONS = [
    (method.upper(), path)
    for path, methods in describe_api().openapi()["paths"].items()
    for method in methods
    if path.startswith("/v1")
]


def upload(http, content=b">a\nACGT\n", name="reads.fa"):
    return http.post("/v1/uploads", params={"name": name}, content=content)


def stored(bench):
    return [path for path in bench.settings.uploads_dir.rglob("*") if path.is_file()]


def test_every_route_needs_a_clients_key(bench):
    assert len(OPERATIONS) > 10
    for key, status in ((None, 401), ("a-key-that-nobody-has", 401), (WORKER_KEY, 403)):
        with bench.http(key) as http:
            for method, path in OPERATIONS:
                answer = http.request(method, path.format(job_id="x", upload_id="x", name="x"))
                assert (answer.status_code, answer.headers["content-type"]) == (status, "application/problem+json")


def test_a_client_cannot_act_as_a_worker(bench):
    bench.submit()
    path = f"/v1/work/{bench.queues.messages[0][1]}/claim"
    assert bench.ours.post(path, json={"token": "t"}).status_code == 403
    with bench.http(WORKER_KEY) as worker:
        assert worker.post(path, json={"token": "t"}).json()["stage"] == "plan"


def test_clients_see_only_their_own(bench):
    sent = upload(bench.ours).json()
    job = bench.submit(inputs=[sent["location"]])
    bench.drain()
    for method, path in OPERATIONS:
        if "_id}" in path:
            url = path.format(job_id=job, upload_id=sent["id"], name="summary.json")
            assert bench.theirs.request(method, url, json={"split": True}).status_code == 404, path
    assert bench.theirs.get("/v1/jobs").json()["items"] == []
    assert "not one of your uploads" in bench.theirs.post("/v1/jobs", json={"inputs": [sent["location"]]}).text
    assert bench.ours.get("/v1/webhook-secret").json() != bench.theirs.get("/v1/webhook-secret").json()
    assert bench.status(job)["state"] == "succeeded"


def test_defaults_are_loopback_and_a_private_key_that_lasts(tmp_path, monkeypatch):
    monkeypatch.delenv("COSIFT_API_KEY", raising=False)
    settings, keys = Settings(data_dir=tmp_path), []
    assert (settings.bind, settings.input_roots, settings.webhook_hosts) == ("127.0.0.1", (), ())
    for _ in range(2):
        gateway = Gateway(settings, ListQueues())
        keys.append((tmp_path / "state/api.key").read_text().strip())
        assert gateway.keys.caller(keys[-1]).name == "default"
        assert gateway.keys.caller("") is None
        with pytest.raises(CosiftError, match="another cosift server"):
            Gateway(settings, ListQueues())
        gateway.close()
    assert keys[0] == keys[1]
    assert stat.S_IMODE((tmp_path / "state/api.key").stat().st_mode) == 0o600


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("COSIFT_API_KEY", "hunter2", "COSIFT_API_KEY: a key must be 16 or more"),
        ("COSIFT_INPUT_ROOTS", "/not/json", "written as JSON"),
        ("COSIFT_MAX_UPLOAD", "plenty", "COSIFT_MAX_UPLOAD: expected a size"),
    ],
)
def test_a_bad_setting_is_named_and_not_echoed(cli, monkeypatch, variable, value, message):
    monkeypatch.setenv(variable, value)
    error = cli("serve", status=2).err
    assert message in error
    assert value not in error


def test_workers_and_clients_cannot_share_a_key(tmp_path):
    with pytest.raises(UsageError, match="key of their own"):
        Bench(tmp_path, worker_key=KEYS["ours"])


def test_no_path_leaves_the_roots(bench, tmp_path):
    (outside := tmp_path / "root-next-door").mkdir()
    (secret := outside / "secret.fa").write_text(">s\nACGT\n")
    (bench.root / "link.fa").symlink_to(secret)
    (bench.root / "door").symlink_to(outside)
    (bench.root / "folder").mkdir()
    (bench.root / "folder/names.dmp").symlink_to(secret)
    (bench.root / "inner.fa").symlink_to(bench.reads)
    for path in (secret, outside / "absent", "../root-next-door/secret.fa", "link.fa", "door/secret.fa"):
        assert "not under a root" in bench.post_job(inputs=[str(bench.root / path)]).json()["detail"]
    assert "symbolic link" in bench.post_job(inputs=[str(bench.root / "folder")]).json()["detail"]
    for path in ("absent", "x" * 300):
        assert "not a file" in bench.post_job(inputs=[str(bench.root / path)]).json()["detail"]
    assert bench.post_job(inputs=["root/reads.fa"]).status_code == 422
    assert not bench.queues.messages
    bench.submit(inputs=[str(bench.root / "inner.fa")])


def test_a_huge_folder_is_refused(bench):
    for number in range(MOST_FILES):
        (bench.root / str(number)).touch()
    assert "more than the limit of 1,000 files" in bench.post_job(options={"taxdump": [str(bench.root)]}).text


def test_every_file_option_is_checked(bench, tmp_path):
    (secret := tmp_path / "secret").write_text("x")
    schema = RunParams.model_json_schema()["properties"]
    options = {name: field for name, field in schema.items() if "'format': 'path'" in str(field) and name != "inputs"}
    assert {"model", "id_list"} <= options.keys()
    for name, field in options.items():
        answer = bench.post_job(options={name: [str(secret)] if field.get("type") == "array" else str(secret)}).json()
        assert answer["errors"][0]["pointer"].startswith(f"#/options/{name}")
        assert ("not a reference" if name == "blast_db" else "not under a root") in answer["detail"]


def test_file_options_are_found_by_type():
    class Model(Params):
        one: File
        maybe: Path | None = None
        several: tuple[File, ...] = ()
        text: str = ""

    assert file_fields(Model) == ["one", "maybe", "several"]


def test_the_data_folder_is_private_even_under_a_root(make_bench, tmp_path):
    bench = make_bench(input_roots=[tmp_path])
    upload(bench.theirs)
    for path in (*stored(bench), tmp_path / "data/state/signing.key", tmp_path):
        assert "not under a root" in bench.post_job(inputs=[str(path)]).json()["detail"]


def test_a_file_swapped_for_a_link_after_acceptance_is_not_read(bench, tmp_path):
    bench.submit()
    bench.reads.rename(tmp_path / "secret.fa")
    bench.reads.symlink_to(tmp_path / "secret.fa")
    with pytest.raises(CosiftError, match="symbolic link"):
        perform(bench.take()[1], "writer", lambda _: None)


def test_references_go_by_name(make_bench, tmp_path):
    bench = make_bench(references={"silva": tmp_path / "silva.fa"})
    assert bench.ours.get("/v1/info").json()["references"] == ["silva"]
    assert "there are: silva" in bench.post_job(options={"ssu_reference": "reference:other"}).json()["detail"]
    bench.submit(options={"ssu_reference": "reference:silva"})
    assert bench.take()[1].order.options["ssu_reference"] == str(tmp_path / "silva.fa")


def test_an_upload_is_stored_as_sent_and_a_repeat_changes_nothing(bench):
    content = bytes(range(256)) * 40_000
    first = upload(bench.ours, iter([content[:5], content[5:]]), "ein Käfer.fq").json()
    (file,) = stored(bench)
    stamp = file.stat().st_ctime_ns
    assert (file.name, file.read_bytes()) == ("ein Käfer.fq", content)
    assert first["sha256"] == hashlib.sha256(content).hexdigest()
    assert upload(bench.ours, content, "ein Käfer.fq").json() == first
    assert file.stat().st_ctime_ns == stamp


def test_no_upload_name_leaves_its_folder(bench):
    @given(st.text("./\\a\0\n\u00e9 ", max_size=8) | st.just("\u00e9" * 200))
    def check(name):
        answer = upload(bench.ours, name=name)
        assert answer.status_code in (201, 422)
        if answer.status_code == 201:
            assert [file.name for file in (bench.settings.uploads_dir / answer.json()["id"]).iterdir()] == [name]

    check()


def open_request(bench, key, length):
    connection = socket.create_connection(("127.0.0.1", bench.ours.base_url.port), timeout=60)
    head = f"POST /v1/uploads?name=x HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {key}\r\n"
    connection.sendall(f"{head}Content-Length: {length}\r\n\r\n".encode())
    return connection


def test_refusals_come_before_the_body(make_bench):
    bench = make_bench(max_upload="1M")
    for key, length, status in (("wrong", 100, b"401"), (KEYS["ours"], 2 << 20, b"413")):
        with open_request(bench, key, length) as connection:
            assert status in connection.recv(100)
    assert upload(bench.ours, iter([b"x" * (1 << 20), b"x"])).status_code == 413
    assert bench.post_job(sample_id="x" * (4 << 20)).status_code == 413
    assert bench.ours.post("/v1/uploads?name=x", files={"file": b"x"}).status_code == 415
    assert not stored(bench)


def test_a_broken_upload_leaves_nothing(bench):
    with open_request(bench, KEYS["ours"], 1000) as connection:
        connection.sendall(b"partial")
        eventually(lambda: stored(bench))
    eventually(lambda: not list(bench.settings.uploads_dir.iterdir()))


def test_uploads_last_as_long_as_a_job_needs_them(make_bench):
    bench = make_bench(upload_hours=1e-9)
    used, _ = upload(bench.ours).json(), upload(bench.ours, b"unused")
    jobs = [bench.submit(inputs=[used["location"]]) for _ in range(2)]
    bench.drain()
    bench.gateway.uploads.expire()
    assert bench.ours.delete(f"/v1/uploads/{used['id']}").status_code == 409
    for job in jobs:
        assert len(stored(bench)) == 1
        assert bench.ours.delete(f"/v1/jobs/{job}").status_code == 204
    assert not stored(bench)
    assert not list(bench.settings.jobs_dir.iterdir())


def test_the_rate_limit_is_for_each_client(make_bench):
    bench = make_bench(requests_per_minute=3)
    answers = [bench.ours.get("/v1/info") for _ in range(4)]
    assert [answer.status_code for answer in answers] == [200, 200, 200, 429]
    assert 1 <= int(answers[-1].headers["retry-after"]) <= 60
    assert bench.theirs.get("/v1/info").status_code == 200


def test_limits_on_open_jobs_and_memory(make_bench):
    bench = make_bench(max_open_jobs=2, max_memory="4G")
    assert bench.post_job(options={"memory": "5G"}).json()["errors"][0]["pointer"] == "#/options/memory"
    first, _ = bench.submit(), bench.submit()
    assert bench.post_job().status_code == 429
    bench.ours.post(f"/v1/jobs/{first}/cancel")
    bench.submit()


def test_a_disk_without_room_refuses_new_work(make_bench):
    bench = make_bench(min_free_disk="1000000T")
    assert (bench.post_job().status_code, upload(bench.ours).status_code) == (507, 507)
    assert (bench.ours.get("/healthz").status_code, bench.ours.get("/readyz").status_code) == (200, 503)
