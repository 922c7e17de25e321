"""Depths and links from an assembly graph."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy import sparse

from cosift.core.arrays import Array
from cosift.core.errors import CosiftError, quoted
from cosift.core.id_index import IdIndex
from cosift.core.lines import read_lines
from cosift.coverage.contigs.links import LinkCounter

_DEPTH_TAGS, _COUNT_TAGS = ("dp", "DP", "rd"), ("KC", "RC", "FC")
_CONTIGS_PER_SEGMENT = 4
_LONGEST_LINE, _BASES = 1 << 22, "A-Za-z=."
_LARGEST_VALUE = 1e18


@dataclass(frozen=True)
class AssemblyGraph:
    depth: Array
    links: sparse.csr_array


@dataclass
class _Lines:
    """A segment has a depth, or else a count that is still to be divided by its length; NaN stands for neither."""

    segments: dict[str, tuple[float, float]] = field(default_factory=dict)
    joined: set[tuple[str, str]] = field(default_factory=set)
    paths: dict[str, list[str]] = field(default_factory=dict)


def _first_value(tags: dict[str, str], names: tuple[str, ...]) -> float:
    value = next((float(tags[name]) for name in names if name in tags), np.nan)
    if value < 0 or value > _LARGEST_VALUE:
        raise ValueError(value)
    return value


def _read_lines(path: Path) -> _Lines:
    found = _Lines()
    for number, line in enumerate(read_lines(path, _LONGEST_LINE, _BASES), 1):
        try:
            match line.rstrip("\n").split("\t"):
                case ["S", name, _, *rest]:
                    tags = {tag[:2]: tag[5:] for tag in rest}
                    found.segments[name] = _first_value(tags, _DEPTH_TAGS), _first_value(tags, _COUNT_TAGS)
                case ["L" | "J", one, _, other, *_]:
                    found.joined.add((one, other))
                case ["P", name, steps, *_]:
                    found.paths[name] = [step[:-1] for step in re.split("[,;]", steps)]
                case ["S" | "L" | "J" | "P", *_]:
                    raise ValueError(line)
        except ValueError:
            raise CosiftError(f"{path}, line {number}: not a well-formed GFA 1 line") from None
    if not found.segments:
        raise CosiftError(f"{path}: not GFA: it has no segment lines")
    return found


def read_gfa(path: Path, ids: IdIndex, lengths: Array) -> AssemblyGraph:
    """The contigs are the graph's segments, or else its paths."""
    lines = _read_lines(path)
    contigs_of, depths = defaultdict(set), np.full(len(ids), np.nan)
    for (name, (depth, count)), row in zip(lines.segments.items(), ids.find(lines.segments).tolist(), strict=True):
        if row >= 0:
            contigs_of[name].add(row)
            depths[row] = count / max(lengths[row], 1) if np.isnan(depth) else depth
    # SPAdes numbers the parts of a scaffold's path.
    exact, numbered = ids.find(lines.paths), ids.find(name.rpartition("_")[0] for name in lines.paths)
    for steps, row in zip(lines.paths.values(), np.where(exact >= 0, exact, numbered).tolist(), strict=True):
        for step in steps if row >= 0 else []:
            contigs_of[step].add(row)
    if not contigs_of:
        raise CosiftError(
            f"{path}: the graph of another assembly: it has {quoted(next(iter(lines.paths or lines.segments)))}, "
            f"where the contigs have {quoted(ids[0])}"
        )
    # A segment in many paths is a repeat, and says little about any two of them.
    own = {name: rows for name, rows in contigs_of.items() if len(rows) <= _CONTIGS_PER_SEGMENT}
    pairs = {(min(a, b), max(a, b)) for x, y in lines.joined for a in own.get(x, ()) for b in own.get(y, ())}
    links = LinkCounter(len(ids))
    links.add(*np.array(sorted(pairs), np.int64).reshape(-1, 2).T)
    return AssemblyGraph(depths, links.total())
