"""What tasks may hold in memory, and so how many of them `--memory` has room for."""

import math

from cosift.core.errors import CosiftError
from cosift.core.params import MemoryParams
from cosift.core.stage import Task

# benchmarks/scale.py measures these.
LIBRARY_BYTES = 450 << 20
TASK_BYTES = 128 << 20
BYTES_PER_SEQUENCE = 72


def working_memory(params: MemoryParams) -> int:
    """What the libraries leave. There is always room for one task."""
    return max(params.memory - LIBRARY_BYTES, TASK_BYTES)


def whole_sample_bytes(sequences: int) -> int:
    """Of a task that looks at every sequence."""
    return max(TASK_BYTES, BYTES_PER_SEQUENCE * sequences)


def check_room(task: Task, params: MemoryParams) -> None:
    """Stop before the long work, rather than be killed near its end."""
    sequences = task["catalogue"].facts["sequences"]
    if (needed := whole_sample_bytes(sequences)) > working_memory(params):
        gibibytes = math.ceil((LIBRARY_BYTES + needed) / 2**30)
        raise CosiftError(
            f"{sequences:,} sequences need --memory {gibibytes}G; run again with that, and the finished stages are kept"
        )
