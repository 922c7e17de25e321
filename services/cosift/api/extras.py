"""Refusing at once, by name, what an installation lacks the extras for."""

import re
from collections.abc import Iterable
from importlib import metadata

from cosift.core.errors import CosiftError
from cosift.core.params import SERVICES

ANALYSIS = (*SERVICES, "report")


def _is_installed(package: str) -> bool:
    return any(metadata.distributions(name=package))


def how_to_install(packages: Iterable[str], extras: Iterable[str]) -> str:
    names, wanted = ", ".join(sorted(set(packages))), ",".join(sorted(set(extras)))
    return f'not installed: {names}. Run: pip install "cosift[{wanted}]"'


def require_extras(extras: Iterable[str]) -> None:
    declared = re.findall(r"^([\w.-]+).*extra == .(\w+)", "\n".join(metadata.requires("cosift") or []), re.MULTILINE)
    wanted = set(extras)
    if missing := [(package, extra) for package, extra in declared if extra in wanted and not _is_installed(package)]:
        raise CosiftError(how_to_install(*zip(*missing, strict=True)))
