"""NCBI's taxonomy dump."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from cosift.core.errors import CosiftError
from cosift.core.lineages import RANKS, Lineage, trimmed
from cosift.core.sequences.source import Source
from cosift.taxonomy.params import DUMP_FILES

# Until 2025 the top rank was superkingdom. Since then it is domain, and for viruses acellular root.
_POSITIONS = {rank.encode(): position for position, rank in enumerate(RANKS)} | {
    b"superkingdom": 0,
    b"acellular root": 0,
}
_DEEPEST = 200


def _fields(path: Path, count: int) -> Iterator[list[bytes]]:
    with Source(path).stream() as stream:
        for number, line in enumerate(stream, 1):
            fields = [field.strip() for field in line.split(b"|", count)[:count]]
            if line.strip() and (len(fields) < count or not fields[0].isdigit()):
                raise CosiftError(
                    f"{path}, line {number}: expected a taxid and {count - 1} more fields, separated by '|'"
                )
            if line.strip():
                yield fields


def lineages_of_taxids(files: Sequence[Path], taxids: set[str]) -> dict[str, Lineage]:
    """Merged taxids take their successor's lineage. Deleted and unknown ones are left out."""
    named = {name: path for name in DUMP_FILES for path in files if path.name.removesuffix(".gz").endswith(name)}
    named["nodes.dmp"] = next((p for p in files if "nodes.dmp" in p.name and "delnodes" not in p.name), Path())
    if "names.dmp" not in named or not named["nodes.dmp"].name:
        raise CosiftError(
            f"{files[0]}: --taxdump takes a folder with nodes.dmp and names.dmp; unpack the archive first"
        )
    nodes = {
        int(taxid): (int(parent), _POSITIONS.get(rank, -1)) for taxid, parent, rank in _fields(named["nodes.dmp"], 3)
    }
    merged = {int(old): int(new) for old, new in _fields(named["merged.dmp"], 2)} if "merged.dmp" in named else {}
    ancestors: dict[str, list[int]] = {}
    for taxid in filter(str.isdecimal, taxids):
        node, found = int(taxid) if int(taxid) in nodes else merged.get(int(taxid), 0), [0] * len(RANKS)
        for _ in range(_DEEPEST):
            if node not in nodes or node == 1:
                break
            if nodes[node][1] >= 0:
                found[nodes[node][1]] = node
            node = nodes[node][0]
        ancestors[taxid] = found
    wanted = {node for found in ancestors.values() for node in found}
    names = {
        int(taxid): name.decode(errors="replace")
        for taxid, name, _, kind in _fields(named["names.dmp"], 4)
        if kind == b"scientific name" and int(taxid) in wanted
    }
    lineages = {taxid: trimmed(names.get(node, "") for node in found) for taxid, found in ancestors.items()}
    return {taxid: lineage for taxid, lineage in lineages.items() if lineage}
