"""Prometheus metrics. They count things and name no client, sample or job."""

from collections.abc import Iterator
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import func, select

from cosift.core.params import SERVICES
from cosift.gateway.store.database import Database
from cosift.gateway.store.tables import JobRow, StageRow, TaskRow
from cosift.protocol.jobs import JobState


class Metrics(Collector):
    def __init__(self, database: Database) -> None:
        self._database = database
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(self)
        self.requests = Histogram(
            "cosift_request_seconds", "Time to answer a request.", ["method", "route", "status"], registry=registry
        )
        self.webhooks = Counter("cosift_webhooks", "Attempts to deliver a webhook.", ["outcome"], registry=registry)
        self._attempts = Counter("cosift_attempts", "Attempts at a task.", ["service", "outcome"], registry=registry)
        self._work = Counter("cosift_work_seconds", "Time that tasks took.", ["service"], registry=registry)

    def task_ended(self, service: str, outcome: str, seconds: float) -> None:
        self._attempts.labels(service, outcome).inc()
        self._work.labels(service).inc(seconds)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        with self._database.read() as session:
            by_state = dict(session.execute(select(JobRow.state, func.count()).group_by(JobRow.state)).all())
            held = select(TaskRow.service, func.count(TaskRow.token)).group_by(TaskRow.service)
            running = dict(session.execute(held).all())
            # From the stages, since most tasks of a wide one have no row yet.
            left = select(StageRow.service, func.sum(StageRow.tasks - StageRow.tasks_done)).join(JobRow)
            left = left.where(JobRow.state == "running", StageRow.state.in_(["queued", "running"]))
            unfinished = dict(session.execute(left.group_by(StageRow.service)).all())
        jobs = GaugeMetricFamily("cosift_jobs", "Stored jobs.", labels=["state"])
        for state in get_args(JobState):
            jobs.add_metric([state], by_state.get(state, 0))
        tasks = GaugeMetricFamily("cosift_tasks", "Unfinished tasks.", labels=["service", "state"])
        for service in SERVICES:
            tasks.add_metric([service, "queued"], max(0, (unfinished.get(service) or 0) - running.get(service, 0)))
            tasks.add_metric([service, "running"], running.get(service, 0))
        yield from (jobs, tasks)
