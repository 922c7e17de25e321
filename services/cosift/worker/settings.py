"""A worker's settings, and the base of the gateway's."""

from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from cosift.core.errors import UsageError


def _strong(key: SecretStr) -> SecretStr:
    text = key.get_secret_value()
    if len(text) < 16 or not all("!" <= letter <= "~" for letter in text):
        raise ValueError("a key must be 16 or more ASCII characters, without spaces")
    return key


Key = Annotated[SecretStr, AfterValidator(_strong)]
BrokerUrl = Annotated[str, Field(pattern=r"^(rediss?|redis\+socket)://")]


class EnvironmentSettings(BaseSettings):
    """The field `name` comes from the variable COSIFT_NAME, unless it is given."""

    model_config = SettingsConfigDict(env_prefix="COSIFT_", env_ignore_empty=True, frozen=True)

    @classmethod
    def load(cls, **given: Any) -> Self:
        try:
            return cls(**given)
        except SettingsError as error:
            raise UsageError(f"{error}: lists and tables are written as JSON") from None
        except ValidationError as error:
            faults = [
                "".join(f"COSIFT_{str(name).upper()}: " for name in fault["loc"][:1])
                + fault["msg"].removeprefix("Value error, ")
                for fault in error.errors()
            ]
            raise UsageError("; ".join(faults)) from None


class WorkerSettings(EnvironmentSettings):
    broker_url: BrokerUrl
    server: str = "http://127.0.0.1:8000"
    worker_key: Key | None = None
    worker_key_file: Path | None = None
    concurrency: int | None = Field(None, ge=1, le=1024)
    alive_file: Path | None = None
