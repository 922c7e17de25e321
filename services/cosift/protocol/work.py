"""How a worker takes a task from the gateway and answers for it."""

from typing import Any, Literal, Protocol

from pydantic import BaseModel

from cosift.protocol.jobs import JobKind

TASK_NAME = "cosift.work"
# The first and last steps of an analysis, which the stage graph does not list.
PLAN, PUBLISH = "plan", "publish"
# Its workers are the ones that can read every input format.
INTAKE_SERVICE = "counting"


class Order(BaseModel):
    """What a job's tasks have in common. Every path in it has passed the gateway's checks."""

    kind: JobKind
    options: dict[str, Any]
    service: str | None = None
    arguments: dict[str, Any] = {}
    """What a job on a finished run needs beside `options`."""
    rooted: list[str] = []
    """Paths under the allowed roots, where others may write. They are checked again before each task."""
    fingerprint: str | None = None
    """Of the stages' keys when the job was planned."""


class Lease(BaseModel):
    token: str
    worker: str = ""
    progress: float = 0


class Assignment(BaseModel):
    order: Order
    stage: str
    index: int
    folder: str
    source: str | None
    """The folder of the finished run that this job reads."""
    heartbeat_seconds: float


class PlannedStage(BaseModel):
    name: str
    service: str
    inputs: list[str] = []
    tasks: int | None = 1
    is_due: bool = True


class Plan(BaseModel):
    stages: list[PlannedStage]
    options: dict[str, Any]
    fingerprint: str


class Report(BaseModel):
    outcome: Literal["done", "refused", "crashed"]
    """Only a crash is worth another attempt."""
    error: str = ""
    seconds: float = 0
    notes: list[str] = []
    warnings: list[str] = []
    task_counts: dict[str, int] = {}
    """Of the later stages that fan out by this one's result."""
    plan: Plan | None = None


class Completion(BaseModel):
    token: str
    report: Report


class Ledger(Protocol):
    """The keeper of job state, as a worker sees it. Each call may be repeated without harm."""

    def claim(self, task_id: str, lease: Lease) -> Assignment | None:
        """None if the task is finished, withdrawn or in other hands."""

    def heartbeat(self, task_id: str, lease: Lease) -> bool:
        """Whether to go on."""

    def complete(self, task_id: str, completion: Completion) -> None: ...
