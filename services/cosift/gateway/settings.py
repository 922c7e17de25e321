"""The operator's settings. docs/service.md describes each."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, DirectoryPath, Field, PositiveFloat, PositiveInt

from cosift.core.params import Size
from cosift.worker.settings import BrokerUrl, EnvironmentSettings, Key

_Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]
_Resolved = AfterValidator(lambda path: path.expanduser().resolve())
_MINUTE, _HOUR = 60, 3600


class Settings(EnvironmentSettings):
    bind: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    data_dir: Annotated[Path, _Resolved] = Path("cosift-data")
    database_url: Annotated[str, Field(pattern=r"^(sqlite|postgresql)(\+\w+)?://")] | None = None
    broker_url: BrokerUrl | None = None
    concurrency: int | None = Field(None, ge=1, le=1024)

    api_key: Key | None = None
    client_keys: dict[_Name, Key] = Field(default_factory=dict)
    worker_key: Key | None = None

    input_roots: tuple[Annotated[DirectoryPath, _Resolved], ...] = ()
    references: dict[_Name, Annotated[Path, AfterValidator(Path.absolute)]] = Field(default_factory=dict)
    webhook_hosts: tuple[Annotated[str, AfterValidator(str.lower)], ...] = ()
    webhook_delays: tuple[PositiveFloat, ...] = (5, 5 * _MINUTE, 30 * _MINUTE, *(h * _HOUR for h in (2, 5, 10, 24, 24)))

    max_upload: Size = Field(200 << 30, gt=0)
    max_memory: Size = Field(16 << 30, gt=0)
    min_free_disk: Size = Field(1 << 30, ge=0)
    max_open_jobs: PositiveInt = 1000
    max_running_jobs: PositiveInt = 8
    max_stage_tasks: PositiveInt = 256
    requests_per_minute: PositiveInt = 6000
    upload_hours: PositiveFloat = 24
    task_hours: PositiveFloat = 48
    lease_seconds: float = Field(60, ge=1)
    max_attempts: PositiveInt = 3

    @property
    def state_dir(self) -> Path:
        """What workers need not see: the database and the clients' secrets."""
        return self.data_dir / "state"

    @property
    def jobs_dir(self) -> Path:
        return self.data_dir / "jobs"

    @property
    def uploads_dir(self) -> Path:
        return self.data_dir / "uploads"

    @property
    def trash_dir(self) -> Path:
        return self.data_dir / "trash"
