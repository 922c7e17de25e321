"""The models of summary.json."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from cosift.core.errors import CosiftError, quoted
from cosift.core.wording import last_rank

FORMAT_VERSION = 1
SUMMARY, TABLE = "summary.json", "sequences.parquet"
UNASSIGNED = "unassigned"
# The component that --method seqdex picks.
TARGET = "target"

Kind = Literal["eukaryote", "bacterium", "archaeon", "mitochondrion", "plastid", "plasmid", "virus", "unknown"]
Role = Literal["host", "organelle", "cobiont"]


class SsuGene(BaseModel):
    origin: Literal["bacterial", "archaeal", "eukaryotic", "mitochondrial", "plastid"]
    sequence_id: str
    start: int = Field(description="One-based, inclusive.")
    end: int
    strand: str
    score: float = Field(description="Bits, against the profile.")
    taxon: str | None
    reference: str | None
    identity: float | None


class Insertion(BaseModel):
    """Sequence that looks like another organism's, but is joined to this genome by reads."""

    resembles: str = Field(description="A component's name, or else a description.")
    length: int


class Component(BaseModel):
    name: str
    role: Role
    kind: Kind
    sequences: int
    bases: int
    coverage: float | None = Field(description="Depth in bases. Null where too few reads overlap to tell.")
    genome_size: int | None = Field(description="Haploid. Null where too few reads overlap to tell.")
    gc: float
    coding_density: float
    taxon: str | None
    nearest: str | None = Field(
        default=None, description="The closest reference, where it is too distant to give its name."
    )
    ssu_genes: list[SsuGene]
    insertions: list[Insertion]
    evidence: list[str]


class Verdict(BaseModel):
    host: str | None
    host_is_guess: bool
    target: str | None
    target_share: float | None = Field(description="Of all bases in the sample.")
    target_coverage: float | None
    assembly: Literal["enough", "marginal", "too_little", "unknown"]
    unassigned_share: float
    text: list[str]


class InputFile(BaseModel):
    path: str
    format: Literal["fasta", "fastq", "bam"]
    size: int
    xxh128: str = Field(description="XXH3-128 of the file as stored.")
    sequences: int


class Summary(BaseModel):
    format_version: int
    versions: dict[str, str]
    parameters: dict[str, Any]
    kind: Literal["reads", "assembly"] = "reads"
    inputs: list[InputFile]
    sequences: int
    bases: int
    verdict: Verdict
    components: list[Component]
    unassigned_ssu_genes: list[SsuGene]
    methods: dict[str, Any] = Field(description="What the coverage and map stages chose for this sample.")
    warnings: list[str]


def find_components(components: list[Component], wanted: str) -> list[Component]:
    """The component of that name, or those with that role or with that taxon at any rank. Case does not matter."""
    key = wanted.strip().casefold()
    found = [c for c in components if c.name == key] or [
        c for c in components if key in (c.role, c.kind, *(c.taxon or c.name).casefold().split(";"))
    ]
    found = found or [c for c in components if key == (c.nearest or c.name).casefold()]
    if not found:
        known = ", ".join(c.name + (f" ({last_rank(c.taxon)})" if c.taxon else "") for c in components)
        raise CosiftError(f"no component or taxon is called {quoted(wanted)}; there are: {known or 'none'}")
    return found
