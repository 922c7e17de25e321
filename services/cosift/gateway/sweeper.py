"""Finding tasks that were queued but that no queue holds."""

import time

from sqlalchemy import func, select

from cosift.gateway.queues import Queues
from cosift.gateway.scheduler import Scheduler
from cosift.gateway.store.database import Database
from cosift.gateway.store.tables import TaskRow
from cosift.worker.logs import log

# Longer than a message takes from a queue to its claim.
GRACE_SECONDS = 5


def resend_lost_tasks(database: Database, scheduler: Scheduler, queues: Queues) -> None:
    """Queues are first in, first out: if one is shorter than it should be, what it lacks is the oldest.

    So a long backlog, or a service without workers, is never sent twice, however long it waits.
    """
    is_waiting = TaskRow.token.is_(None)
    with database.read() as session:
        is_old = TaskRow.queued_at < time.time() - GRACE_SECONDS
        services = session.scalars(select(TaskRow.service).where(is_waiting, is_old).distinct()).all()
    for service in services:
        measured_at, length = time.time(), queues.length(service)
        with database.write(durable=False) as session:
            own = is_waiting, TaskRow.service == service
            waiting = session.scalar(select(func.count()).where(*own, TaskRow.queued_at <= measured_at)) or 0
            oldest = select(TaskRow).where(*own, is_old).order_by(TaskRow.queued_at).limit(max(0, waiting - length))
            lost = session.scalars(oldest).all()
            for task in lost:
                scheduler.offer(session, task)
        if lost:
            log.warning("tasks were missing from a queue, and are sent again", service=service, tasks=len(lost))
