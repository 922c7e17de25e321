"""How the cells of a table name a taxon."""

from cosift.core.lineages import RANKS

NO_TAXON = frozenset({"", "0", "n/a", "na", "nan", "none", "unclassified", "unknown", "no-hit"})
_LINEAGE_HEADINGS, _TAXID_HEADINGS = ("lineage", "taxonomy"), ("taxid", "taxids", "staxid", "staxids")
TAXON_HEADINGS = frozenset({*_LINEAGE_HEADINGS, *_TAXID_HEADINGS, "phylum"})


def taxids_in(taxon: str) -> list[str]:
    """Empty unless all its parts are taxids. pandas writes them with `.0` if any is missing."""
    parts = [part.strip().removesuffix(".0") for part in taxon.split(";")]
    parts = [part for part in parts if part.lower() not in NO_TAXON]
    return parts if all(part.isdecimal() for part in parts) else []


def taxon_in(cells: list[str], headings: list[str]) -> str:
    """From a row without its id: the cell that is a whole lineage, else one cell for each rank, else the taxid."""
    named = dict(zip(headings, cells + [""] * len(headings), strict=False))
    whole = [cell for cell in cells if ";" in cell and not taxids_in(cell)]
    whole += [named[name] for name in _LINEAGE_HEADINGS if name in named]
    if whole:
        return whole[0]
    if named.keys() & set(RANKS):
        return ";".join(named.get(rank) or named.get("superkingdom", "") * (rank == "domain") for rank in RANKS)
    taxids = [named[name] for name in _TAXID_HEADINGS if name in named]
    return taxids[0] if taxids else ";".join(cells[1:] if len(cells) > 1 and cells[0].isdecimal() else cells)
