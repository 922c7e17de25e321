"""The tables. Times are seconds since 1970. A change here needs a migration."""

from typing import Any, ClassVar

from sqlalchemy import JSON, BigInteger, Double, ForeignKey, Index, MetaData, UniqueConstraint
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column

from cosift.protocol.jobs import JobInfo


class Base(DeclarativeBase):
    # Named constraints can be altered later, in SQLite too.
    metadata = MetaData(
        naming_convention={
            "ix": "ix_%(table_name)s_%(column_0_N_name)s",
            "uq": "uq_%(table_name)s_%(column_0_N_name)s",
            "fk": "fk_%(table_name)s_%(column_0_name)s",
            "pk": "pk_%(table_name)s",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {dict[str, Any]: JSON, list[str]: JSON, float: Double}


def _job_key(**options: Any) -> Any:
    return mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), **options)


class JobRow(Base):
    __tablename__ = "jobs"
    __table_args__ = (
        UniqueConstraint("client", "idempotency_key"),
        Index(None, "client", "number"),
        Index(None, "client", "sample_id"),
        Index(None, "state", "number"),
        Index(None, "kind", "state"),
    )

    number: Mapped[int] = mapped_column(primary_key=True)
    id: Mapped[str] = mapped_column(unique=True)
    client: Mapped[str]
    kind: Mapped[str]
    state: Mapped[str]
    parent_id: Mapped[str | None] = _job_key(index=True)
    sample_id: Mapped[str | None]
    idempotency_key: Mapped[str | None]
    request: Mapped[dict[str, Any]]
    order: Mapped[dict[str, Any]]
    error: Mapped[str | None]
    created_at: Mapped[float]
    started_at: Mapped[float | None]
    ended_at: Mapped[float | None]

    def info(self) -> JobInfo:
        plain = ("id", "kind", "state", "sample_id", "parent_id", "error", "created_at", "started_at", "ended_at")
        given = {"tags": self.request.get("tags", {}), "service": self.request.get("service")}
        return JobInfo.model_validate({name: getattr(self, name) for name in plain} | given)


class TagRow(Base):
    __tablename__ = "tags"
    __table_args__ = (Index(None, "name", "value"),)

    job_id: Mapped[str] = _job_key(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    value: Mapped[str]


class StageRow(Base):
    __tablename__ = "stages"

    job_id: Mapped[str] = _job_key(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    position: Mapped[int]
    service: Mapped[str]
    inputs: Mapped[list[str]]
    state: Mapped[str]
    tasks: Mapped[int | None]
    tasks_done: Mapped[int] = mapped_column(default=0)
    seconds: Mapped[float] = mapped_column(default=0)


class TaskRow(Base):
    """A task that is waiting for a worker or, if it has a token, in one's hands. It goes when it is done."""

    __tablename__ = "tasks"
    __table_args__ = (Index(None, "service", "queued_at"),)

    id: Mapped[str] = mapped_column(primary_key=True)
    job_id: Mapped[str] = _job_key(index=True)
    stage: Mapped[str]
    part: Mapped[int]
    service: Mapped[str]
    attempts: Mapped[int] = mapped_column(default=0)
    queued_at: Mapped[float]
    token: Mapped[str | None]
    worker: Mapped[str | None]
    claimed_at: Mapped[float | None]
    heard_at: Mapped[float | None]
    progress: Mapped[float] = mapped_column(default=0)


class LogRow(Base):
    __tablename__ = "log"
    __table_args__ = (Index(None, "job_id", "number"),)

    number: Mapped[int] = mapped_column(primary_key=True)
    job_id: Mapped[str] = _job_key()
    time: Mapped[float]
    level: Mapped[str]
    stage: Mapped[str | None]
    message: Mapped[str]


class UploadRow(Base):
    __tablename__ = "uploads"

    id: Mapped[str] = mapped_column(primary_key=True)
    client: Mapped[str]
    name: Mapped[str]
    size: Mapped[int] = mapped_column(BigInteger)
    sha256: Mapped[str]
    sent_at: Mapped[float]


class UploadUseRow(Base):
    __tablename__ = "upload_uses"

    job_id: Mapped[str] = _job_key(primary_key=True)
    upload_id: Mapped[str] = mapped_column(ForeignKey("uploads.id"), primary_key=True, index=True)


class DeliveryRow(Base):
    """A webhook that is yet to be delivered."""

    __tablename__ = "deliveries"

    id: Mapped[str] = mapped_column(primary_key=True)
    job_id: Mapped[str] = _job_key(index=True)
    client: Mapped[str]
    url: Mapped[str]
    body: Mapped[str]
    attempts: Mapped[int] = mapped_column(default=0)
    due_at: Mapped[float] = mapped_column(index=True)
