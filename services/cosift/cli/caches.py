"""Somewhere for compiled kernels and fonts, where the home folder is read-only, as it often is in containers."""

import atexit
import os
import shutil
import stat
import tempfile
from contextlib import suppress
from pathlib import Path


def _can_write(variable: str, in_home: str) -> bool:
    folder = Path(os.environ.get(variable) or os.path.expanduser(in_home))  # noqa: PTH111 (Path's raises without a home)
    nearest = next(path for path in (folder, *folder.parents) if os.access(path, os.F_OK))
    return folder.is_absolute() and os.access(nearest, os.W_OK)


def _private_folder() -> Path:
    """The same for each run, unless someone else could have put code there."""
    folder = Path(tempfile.gettempdir()) / f"cosift-cache-{os.getuid()}"
    with suppress(FileExistsError):
        folder.mkdir(0o700)
    found = folder.lstat()
    if stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid() and not found.st_mode & 0o077:
        return folder
    folder = Path(tempfile.mkdtemp(prefix="cosift-cache-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


def provide_caches() -> None:
    """Without them numba compiles anew on each run, matplotlib warns, and UMAP cannot be imported."""
    has_cache, has_config = _can_write("XDG_CACHE_HOME", "~/.cache"), _can_write("XDG_CONFIG_HOME", "~/.config")
    if has_cache and has_config:
        return
    # With no temporary folder either, what needs no cache should still work.
    with suppress(OSError):
        folder = _private_folder()
        os.environ.setdefault("MPLCONFIGDIR", str(folder / "matplotlib"))
        if not has_cache:
            os.environ["XDG_CACHE_HOME"] = str(folder)
