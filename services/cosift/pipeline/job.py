"""A stage graph bound to parameters and a folder: what is done, what is due, and how to do one task."""

import json
import pkgutil
import stat
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import xxhash

from cosift.core.errors import CosiftError
from cosift.core.memory import TASK_BYTES
from cosift.core.params import MemoryParams, Params
from cosift.core.stage import FACTS, Output, Stage, Task
from cosift.pipeline.folder import RunFolder
from cosift.version import __version__


class Job:
    """`stages` lists each stage after its inputs. All state is in the folder, so any runner can use a Job."""

    def __init__(self, stages: Sequence[Stage], params: MemoryParams, folder: RunFolder) -> None:
        self.stages = {stage.name: stage for stage in stages}
        self.params, self.folder = params, folder
        self._keys: dict[str, str] = {}
        for stage in stages:
            own = self._params_of(stage)
            recipe = [
                __version__,
                stage.function,
                own.model_dump(mode="json"),
                [_stamp(path) for path in _files_in(own)],
            ]
            recipe.append([self._keys[name] for name in stage.inputs])
            self._keys[stage.name] = xxhash.xxh3_64_hexdigest(json.dumps(recipe).encode())

    def _params_of(self, stage: Stage) -> Params:
        return stage.params.model_construct(**{name: getattr(self.params, name) for name in stage.params.model_fields})

    def location(self, name: str) -> Path:
        return self.folder.stages / f"{name}-{self._keys[name]}"

    def task_count(self, name: str) -> int | None:
        """None until the stage that decides it has run."""
        per = self.stages[name].per
        if per is None:
            return 1
        decider = Output(self.location(per[0]))
        return int(decider.facts[per[1]]) if decider.part().is_dir() else None

    def output(self, name: str) -> Output:
        return Output(self.location(name), self.task_count(name) or 0)

    def due_tasks(self, name: str) -> list[int]:
        output = self.output(name)
        return [index for index in range(output.parts) if not output.part(index).is_dir()]

    def is_done(self, name: str) -> bool:
        return self.task_count(name) is not None and not self.due_tasks(name)

    def due_stages(self) -> list[str]:
        """In graph order. A scratch stage is due only for the sake of a later one."""
        due: set[str] = set()
        needed = {name for name, stage in self.stages.items() if not stage.scratch}
        for name, stage in reversed(self.stages.items()):
            if name in needed and not self.is_done(name):
                due.add(name)
                needed.update(stage.inputs)
        return [name for name in self.stages if name in due]

    def memory_of(self, name: str) -> int:
        """The most bytes that a task of this stage holds. The stage that decides their number may say so."""
        if per := self.stages[name].per:
            return int(self.output(per[0]).facts.get("bytes_per_task", TASK_BYTES))
        is_known = "room" in self.stages and self.is_done("room")
        return int(self.output("room").facts["whole_sample_bytes"]) if is_known else TASK_BYTES

    def discard_spent_scratch(self, unfinished: Collection[str]) -> None:
        """Remove the scratch that none of the `unfinished` stages reads."""
        needed = {*unfinished, *(source for name in unfinished for source in self.stages[name].inputs)}
        needed |= {per[0] for name in needed if (per := self.stages[name].per)}
        for name, stage in self.stages.items():
            if stage.scratch and name not in needed:
                self.folder.discard(self.location(name))

    def function(self, name: str) -> Callable[[Task, Any], None]:
        return pkgutil.resolve_name(self.stages[name].function)

    def execute(self, name: str, index: int, progress: Callable[[float], None]) -> None:
        stage = self.stages[name]
        inputs = {source: self.output(source) for source in stage.inputs}
        with self.folder.writing(Output(self.location(name)).part(index)) as out:
            self.function(name)(Task(index, out, inputs, progress), self._params_of(stage))

    def messages(self, name: str, kind: str) -> list[str]:
        """A finished stage's `notes` or `warnings`."""
        output = self.output(name)
        return list(output.facts.get(kind, [])) if (output.part() / FACTS).exists() else []

    def refuse_to_overwrite_inputs(self) -> None:
        results = {(self.folder.path / name).resolve() for name in self.folder.published()}
        for path in _files_in(self.params):
            if path.resolve() in results:
                raise CosiftError(
                    f"{path}: is a result in the output folder, and this run would replace it; copy it first"
                )

    def finish(self, keep_scratch: bool) -> None:
        kept = [name for name, stage in self.stages.items() if not stage.scratch]
        self.folder.publish([self.output(name).part() for name in kept])
        self.folder.keep_only({self.location(name) for name in (self.stages if keep_scratch else kept)})


def _files_in(params: Params) -> Iterator[Path]:
    for _, value in params:
        yield from (path for path in (value if isinstance(value, tuple) else (value,)) if isinstance(path, Path))


def _stamp(path: Path) -> tuple[int, ...]:
    """What tells a changed file from the one that a stage read. The change time cannot be set back."""
    try:
        status = path.stat()
    except OSError as error:
        raise CosiftError(f"{path}: {error.strerror}") from error
    if not stat.S_ISREG(status.st_mode):
        raise CosiftError(f"{path}: not a regular file; cosift must be able to read it more than once")
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
