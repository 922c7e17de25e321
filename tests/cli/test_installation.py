import os
import sys
import tempfile
from pathlib import Path

import pytest

from cosift.api import extras
from cosift.cli.caches import provide_caches


def test_missing_extras_are_named_before_anything_is_written(cli, few_reads, tmp_path, monkeypatch):
    monkeypatch.setattr(extras, "_is_installed", lambda package: package not in ("torch", "bokeh"))
    for command in (["run", few_reads], ["demo"]):
        message = cli(*command, "-o", tmp_path / "run", status=1).err
        assert 'not installed: torch. Run: pip install "cosift[embedding]"' in message
    assert not (tmp_path / "run").exists()
    assert '"cosift[explorer]"' in cli("explore", tmp_path, status=1).err


def test_a_light_command_names_its_own_extra(cli, few_reads, tmp_path, monkeypatch):
    for name in [name for name in sys.modules if name.startswith("cosift.client")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "httpx", None)
    assert 'httpx. Run: pip install "cosift[client]"' in cli("submit", few_reads, "-o", tmp_path / "run", status=1).err


@pytest.fixture
def caches_with(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    def provide(home):
        monkeypatch.setattr(os, "environ", {"HOME": str(home)})
        provide_caches()
        return os.environ

    return provide


def test_a_writable_home_keeps_its_caches(caches_with, tmp_path):
    assert caches_with(tmp_path) == {"HOME": str(tmp_path)}


def test_a_read_only_home_gets_a_lasting_cache_that_nobody_else_can_write_to(caches_with, monkeypatch, tmp_path):
    # Permissions do not hold back root, who may be running the tests.
    monkeypatch.setattr(os, "access", lambda path, mode: mode == os.F_OK)
    first = caches_with(tmp_path)
    cache = Path(first["XDG_CACHE_HOME"])
    assert first == caches_with(tmp_path) and Path(first["MPLCONFIGDIR"]).parent == cache
    cache.chmod(0o777)
    other = Path(caches_with(tmp_path)["XDG_CACHE_HOME"])
    assert other != cache and other.stat().st_mode & 0o777 == 0o700
