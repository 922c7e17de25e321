"""Opening and migrating the database, and its transactions."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection, create_engine, event, make_url
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session

from cosift.core.errors import CosiftError


def _tune_sqlite(connection: Any, _: Any) -> None:
    for pragma in ("journal_mode=WAL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {pragma}")


def migration_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "cosift.gateway.store:migrations")
    return config


def after_commit(session: Session, action: Callable[[], object]) -> None:
    """For what must not happen unless the change is stored, such as telling a worker of it."""
    session.info.setdefault("actions", []).append(action)


class Database:
    def __init__(self, url: str) -> None:
        address = make_url(url)
        if address.drivername == "postgresql":
            address = address.set(drivername="postgresql+psycopg")
        is_sqlite = address.get_backend_name() == "sqlite"
        self.engine = create_engine(address, pool_size=10, max_overflow=50, pool_pre_ping=not is_sqlite)
        if is_sqlite:
            event.listen(self.engine, "connect", _tune_sqlite)
        self._writing = threading.Lock()
        try:
            with self.engine.begin() as connection:
                command.upgrade(migration_config(connection), "head")
        except OperationalError as error:
            raise CosiftError(f"{address}: the job database cannot be opened: {error.orig}") from error
        except CommandError as error:
            raise CosiftError(f"{address}: the job database is from a newer cosift: {error}") from error

    def read(self) -> Session:
        return Session(self.engine)

    @contextmanager
    def write(self, durable: bool = True) -> Iterator[Session]:
        """One writer at a time: a database has one gateway, so a lock here spares every change its races.

        A change that need not be `durable` does not wait for the disk. A power cut may undo it, whole.
        """
        with self._writing, Session(self.engine, expire_on_commit=False) as session:
            connection = session.connection()
            if connection.dialect.name == "sqlite":
                connection.exec_driver_sql(f"PRAGMA synchronous={'FULL' if durable else 'NORMAL'}")
            elif not durable:
                connection.exec_driver_sql("SET LOCAL synchronous_commit = off")
            yield session
            session.commit()
            for action in session.info.get("actions", []):
                action()
