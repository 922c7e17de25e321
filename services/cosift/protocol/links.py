"""Keeping to a folder, whatever symbolic links lie on the way."""

import os
from pathlib import Path


def is_free_of_links(path: Path) -> bool:
    """Whether `path` is where it says it is, and no link inside it leads out of it."""
    inside = (Path(parent, name) for parent, folders, files in os.walk(path) for name in (*folders, *files))
    return Path(os.path.realpath(path)) == path and all(
        Path(os.path.realpath(entry)).is_relative_to(path) for entry in inside if entry.is_symlink()
    )
