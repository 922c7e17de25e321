from pydantic import Field

from cosift.core.params import Params


class CountingParams(Params):
    kmer_size: int = Field(4, ge=1, le=8, description="k of the composition counts that are exported and mapped.")
    canonical: bool = Field(True, description="Count a k-mer and its reverse complement as one.")
    distinct_k: int = Field(8, ge=1, le=31, description="k of the distinct k-mer fraction.")
