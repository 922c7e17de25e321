"""What a stage is, and what its function sees of the run folder."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from cosift.core import arrays, storage
from cosift.core.arrays import Array
from cosift.core.params import Params

FACTS = "facts.json"
PUBLISHED = "published"
_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Stage:
    name: str
    service: str
    function: str
    """`module:name` of a function that takes a Task and the parameters; imported only where it runs."""
    params: type[Params] = Params
    inputs: tuple[str, ...] = ()
    per: tuple[str, str] | None = None
    """An input and one of its facts, which gives the number of tasks. None for a single task."""
    scratch: bool = False
    """Whether the output is removed once the run has succeeded."""


@dataclass(frozen=True)
class Output:
    """The finished output of a stage: one numbered folder for each of its tasks."""

    folder: Path
    parts: int = 1

    def part(self, index: int = 0) -> Path:
        return self.folder / str(index)

    def array(self, name: str, index: int = 0) -> Array:
        return storage.load(self.part(index), name)

    def column(self, name: str, scratch: Path | None = None) -> Array:
        """The tasks' arrays of one name, joined in a workspace."""
        return self._joined(name, partial(storage.workspace, scratch))

    def _joined(self, name: str, allocate: Callable[[tuple[int, ...], np.dtype], Array]) -> Array:
        # One part is mapped at a time, since each mapping holds a file open.
        first, bounds = self.array(name), arrays.offsets_of([len(self.array(name, i)) for i in range(self.parts)])
        joined = allocate((bounds[-1], *first.shape[1:]), first.dtype)
        for index in range(self.parts):
            joined[bounds[index] : bounds[index + 1]] = self.array(name, index)
        return joined

    def facts_of(self, index: int) -> dict[str, Any]:
        return json.loads((self.part(index) / FACTS).read_text())

    @cached_property
    def facts(self) -> dict[str, Any]:
        return self.facts_of(0)


@dataclass(frozen=True)
class Task:
    """One call of a stage's function. What it writes into `out` appears only if the call returns."""

    index: int
    out: Path
    inputs: Mapping[str, Output]
    progress: Callable[[float], None]
    """Takes the fraction of this task that is done, and raises if the run was stopped."""

    def __getitem__(self, stage: str) -> Output:
        return self.inputs[stage]

    def save(self, **named: Array) -> None:
        storage.save(self.out, **named)

    def gather(self, stage: str, *names: str) -> None:
        """Save, under the same names, the arrays of all that stage's tasks joined."""
        for name in names:
            self[stage]._joined(name, partial(storage.create, self.out, name))

    def counting(self, items: Sequence[_Item]) -> Iterator[_Item]:
        """Go through the items that make up this task's work, and report its progress."""
        for done, item in enumerate(items):
            self.progress(done / len(items))
            yield item

    def save_facts(self, **facts: Any) -> None:
        """Small results. The facts `notes` and `warnings` are lists of sentences for the user."""
        (self.out / FACTS).write_text(json.dumps(facts, allow_nan=False))

    def published(self, name: str) -> Path:
        """Where to write a file that the user finds in the run folder under `name`."""
        path = self.out / PUBLISHED / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path


def run_alone(work: Callable[[Task], None], folder: Path) -> Output:
    """Do, outside any run, a task that has no inputs."""
    output = Output(folder)
    output.part().mkdir(parents=True)
    work(Task(0, output.part(), {}, lambda _: None))
    return output
