"""What tasks may hold in memory, and so how many of them `--memory` has room for."""

import math

from cosift.core.params import MemoryParams

# benchmarks/scale.py measures these.
LIBRARY_BYTES = 450 << 20
TASK_BYTES = 128 << 20
BYTES_PER_READ, BYTES_PER_CONTIG = 72, 400


def working_memory(params: MemoryParams) -> int:
    """What the libraries leave. There is always room for one task."""
    return max(params.memory - LIBRARY_BYTES, TASK_BYTES)


def memory_option(needed: int) -> str:
    """The option that leaves so much working memory."""
    return f"--memory {math.ceil((LIBRARY_BYTES + needed) / 2**30)}G"
