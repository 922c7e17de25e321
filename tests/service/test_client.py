"""Moving large files: breaks, repeats and a full server."""

import itertools
import time

import httpx
import pytest

from cosift.client import Client, transport
from cosift.client.folders import send_files
from cosift.core.errors import CosiftError
from workbench import KEYS, Bench

CONTENT = bytes(range(256)) * (3 << 12)
UPLOAD = {"id": "a", "location": "upload:a", "name": "big", "size": len(CONTENT), "sha256": ""}


@pytest.fixture
def client_of(monkeypatch):
    """By the client's clock, every attempt takes an hour."""
    monkeypatch.setattr(transport, "monotonic", itertools.count(time.monotonic(), 3600).__next__)

    def make(answer):
        client = Client("http://127.0.0.1", "key", patience=300)
        client._transport.http = httpx.Client(base_url="http://127.0.0.1", transport=httpx.MockTransport(answer))
        return client

    return make


def test_a_long_download_goes_on_after_each_break(client_of, tmp_path):
    def answer(request):
        start = int(request.headers.get("range", "bytes=0-").removeprefix("bytes=").removesuffix("-"))

        def body():
            yield CONTENT[start : start + (1 << 20)]
            if start + (1 << 20) < len(CONTENT):
                raise httpx.ReadError("broken")

        return httpx.Response(206 if start else 200, content=body())

    client_of(answer).download("job", "big", tmp_path / "big")
    assert (tmp_path / "big").read_bytes() == CONTENT


def test_a_long_upload_is_sent_again_but_not_for_ever(client_of, tmp_path):
    (tmp_path / "big").write_bytes(CONTENT)
    statuses = [502, 201, 502, 502, 201]
    client = client_of(lambda _: httpx.Response(statuses.pop(0), json=UPLOAD))
    assert client.upload(tmp_path / "big").id == "a"
    with pytest.raises(CosiftError, match="502"):
        client.upload(tmp_path / "big")


def test_a_file_is_sent_only_if_the_server_lacks_it_and_has_room(make_bench, tmp_path):
    (reads := tmp_path / "reads.fa").write_text(">a\nACGT\n")
    with Bench(tmp_path).serving() as bench, Client(bench.url, KEYS["ours"]) as ours:
        sent = send_files(ours, {"inputs": [reads]})
    bench = make_bench(min_free_disk="1000000T")
    with Client(bench.url, KEYS["ours"]) as ours, Client(bench.url, KEYS["theirs"]) as theirs:
        assert send_files(ours, {"inputs": [reads]}) == sent
        assert theirs.find_upload(reads) is None
        reads.write_text(">a\nTTTT\n")
        with pytest.raises(CosiftError, match="has room for only 0 bytes"):
            send_files(ours, {"inputs": [reads]})
