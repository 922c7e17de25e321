"""Keeping to a folder, whatever symbolic links lie on the way."""

import os
from collections.abc import Iterator
from pathlib import Path


def links_in(path: Path) -> Iterator[Path]:
    """The symbolic links anywhere inside `path`, if it is a folder."""
    for parent, folders, files in os.walk(path):
        yield from (entry for name in (*folders, *files) if (entry := Path(parent, name)).is_symlink())


def is_free_of_links(path: Path) -> bool:
    """Whether `path` is where it says it is, and no link inside it leads out of it."""
    return Path(os.path.realpath(path)) == path and all(
        Path(os.path.realpath(link)).is_relative_to(path) for link in links_in(path)
    )
