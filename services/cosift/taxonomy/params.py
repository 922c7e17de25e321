from pydantic import Field

from cosift.core.params import File, Params


class SsuReferenceParams(Params):
    ssu_reference: File | None = Field(None, description="FASTA of SSU rRNA genes with lineages, such as SILVA.")
