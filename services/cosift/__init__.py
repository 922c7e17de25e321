"""Find, show and separate the genomes in a mixed sequencing sample."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cosift.core.errors import CosiftError, UsageError
from cosift.version import __version__

if TYPE_CHECKING:
    from cosift.api.analysis import run
    from cosift.api.results import Run, open_run

__all__ = ["CosiftError", "Run", "UsageError", "__version__", "open_run", "run"]

_LAZY = {"run": "analysis", "Run": "results", "open_run": "results"}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `cosift --help` loads no numerical library.
    if name not in _LAZY:
        raise AttributeError(f"module 'cosift' has no attribute {name!r}")
    return getattr(import_module(f"cosift.api.{_LAZY[name]}"), name)
