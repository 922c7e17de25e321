"""Job state, on SQLite and on PostgreSQL, with the test in the workers' place."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from alembic import command
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import func, select, text, update

from cosift.client import Client
from cosift.core.errors import CosiftError
from cosift.gateway.store.database import Database, migration_config
from cosift.gateway.store.tables import TaskRow
from cosift.protocol.work import Lease, Report
from cosift.worker.operations import perform
from workbench import KEYS, PLAN, done


@pytest.fixture
def bench(make_bench, database_url):
    return make_bench(database_url=database_url, max_running_jobs=2, requests_per_minute=10**6)


def sweep(bench):
    for _ in range(2):
        bench.gateway.sweeper.resend_lost_tasks()


def age_leases(bench, column="heard_at"):
    with bench.gateway.database.write() as session:
        session.execute(update(TaskRow).values({column: 0}))


def stage_states(bench, job):
    return {stage["name"]: stage["state"] for stage in bench.status(job)["stages"]}


def test_migrations_make_the_tables_that_the_code_expects(bench):
    database = bench.gateway.database
    with database.engine.begin() as connection:
        command.check(migration_config(connection))
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(CosiftError, match="newer cosift"):
        Database(database.engine.url.render_as_string(hide_password=False))


def test_stages_wait_for_their_inputs_and_show_progress(bench):
    job = bench.submit()
    for stage in ("plan", "split"):
        assert len(bench.queues.messages) == 1
        bench.answer(bench.take()[0], done(stage, fan_out=4))
    assert Counter(service for service, _ in bench.queues.messages) == {"coding": 4, "taxonomy": 1}
    bench.answer(bench.take()[0], done("each"))
    assert bench.gateway.leases.heartbeat(bench.take()[0], Lease(token="token", progress=0.5))
    each = bench.status(job)["stages"][2]
    assert (each["state"], each["tasks"], each["tasks_done"], each["progress"]) == ("running", 4, 1, 0.375)
    assert stage_states(bench, job)["join"] == "waiting"
    assert bench.ours.get(f"/v1/jobs/{job}/summary").status_code == 409


def test_a_wide_stage_is_offered_a_few_tasks_at_a_time(make_bench, database_url):
    bench = make_bench(database_url=database_url, max_stage_tasks=3)
    job = bench.submit()
    for stage in ("plan", "split"):
        bench.answer(bench.take()[0], done(stage, fan_out=20))
    assert 'cosift_tasks{service="coding",state="queued"} 20.0' in bench.ours.get("/metrics").text
    straggler, first = bench.take("slow")
    bench.answer(bench.take()[0], Report(outcome="crashed"))
    parts = [first.index]
    while bench.queues.messages:
        assert Counter(service for service, _ in bench.queues.messages)["coding"] <= 2
        task, assignment = bench.take()
        parts += [assignment.index] * (assignment.stage == "each")
        bench.answer(task, done(assignment.stage))
    assert sorted(parts) == list(range(20))
    assert stage_states(bench, job)["join"] == "waiting"
    bench.answer(straggler, done("each"), "slow")
    bench.drain()
    assert bench.status(job)["state"] == "succeeded"


def test_of_many_claims_at_once_one_wins(bench):
    bench.submit()
    task = bench.queues.messages[0][1]
    with ThreadPoolExecutor(8) as pool:
        claims = list(pool.map(lambda n: bench.gateway.leases.claim(task, Lease(token=str(n))), range(8)))
    assert sum(claim is not None for claim in claims) == 1


def test_a_silent_worker_loses_its_task_and_its_say(bench):
    job, leases = bench.submit(), bench.gateway.leases
    task, _ = bench.take("first")
    age_leases(bench)
    leases.renew_all()
    leases.expire()
    assert not bench.queues.messages
    age_leases(bench)
    leases.expire()
    assert bench.take("second")[0] == task
    assert not leases.heartbeat(task, Lease(token="first"))
    bench.answer(task, Report(outcome="refused", error="late"), "first")
    bench.answer(task, done("plan"), "second")
    bench.drain()
    assert bench.status(job)["state"] == "succeeded"


def test_a_task_that_never_ends_is_stopped(bench):
    job = bench.submit()
    bench.take()
    age_leases(bench, "claimed_at")
    bench.gateway.leases.expire()
    assert bench.status(job)["error"] == "plan: it ran past the limit of 48 hours"


def test_bad_data_fails_at_once_and_a_retry_starts_afresh(bench):
    job = bench.submit()
    bench.answer(bench.take()[0], Report(outcome="refused", error="line 3: \0 is no base"))
    assert bench.status(job)["error"] == "plan: line 3: \ufffd is no base"
    assert not bench.queues.messages
    assert bench.ours.post(f"/v1/jobs/{job}/retry").json()["error"] is None
    bench.drain()
    assert bench.status(job)["state"] == "succeeded"
    assert [bench.ours.post(f"/v1/jobs/{job}/{verb}").status_code for verb in ("retry", "cancel")] == [409, 409]


def test_jobs_take_turns_and_a_cancelled_one_gives_way(bench):
    jobs = [bench.submit() for _ in range(3)]
    assert [bench.status(job)["state"] for job in jobs] == ["running", "running", "queued"]
    task, _ = bench.take()
    assert bench.ours.delete(f"/v1/jobs/{jobs[0]}").status_code == 409
    bench.ours.post(f"/v1/jobs/{jobs[0]}/cancel")
    assert not bench.gateway.leases.heartbeat(task, Lease(token="token"))
    assert stage_states(bench, jobs[0]) == {"plan": "stopped"}
    bench.drain()
    assert [bench.status(job)["state"] for job in jobs] == ["cancelled", "succeeded", "succeeded"]


def test_only_what_a_queue_has_lost_is_sent_again(bench):
    bench.submit()
    bench.submit()
    sent = list(bench.queues.messages)
    sweep(bench)
    assert bench.queues.messages == sent
    del bench.queues.messages[0]
    sweep(bench)
    assert bench.queues.messages == sent[::-1]


def test_a_task_between_queue_and_claim_is_not_taken_for_lost(bench):
    bench.submit()
    bench.submit()
    for _ in range(2):
        _, task = bench.queues.messages.pop(0)
        bench.gateway.sweeper.resend_lost_tasks()
        bench.gateway.leases.claim(task, Lease(token="token"))
    assert not bench.queues.messages


def test_whatever_befalls_messages_and_workers_each_task_counts_once(bench):
    mishaps = st.sampled_from(["none", "none", "lost", "twice", "crash", "silence", "answered twice"])

    @settings(max_examples=15)
    @given(st.lists(mishaps, max_size=12), st.integers(0, 3))
    def check(script, fan_out):
        job, failures = bench.submit(), Counter()
        for number, mishap in enumerate(script):
            sweep(bench)
            if not bench.queues.messages:
                break
            if mishap == "lost":
                bench.queues.messages.clear()
                continue
            task, assignment = bench.take(str(number))
            if mishap == "twice":
                assert bench.gateway.leases.claim(task, Lease(token="another")) is None
            failures[task] += mishap in ("crash", "silence")
            if mishap == "silence":
                age_leases(bench)
                bench.gateway.leases.expire()
            report = Report(outcome="crashed", error="boom") if mishap == "crash" else done(assignment.stage, fan_out)
            for _ in range(1 + (mishap == "answered twice")):
                bench.answer(task, report, str(number))
            if failures[task] == 3:
                break
        sweep(bench)
        bench.drain()
        status = bench.status(job)
        if 3 in failures.values():
            assert "attempt 3 of 3" in status["error"]
        else:
            assert status["state"] == "succeeded"
            assert [stage["tasks_done"] for stage in status["stages"]] == [stage["tasks"] for stage in status["stages"]]
            assert sum(line.startswith("done") for line in bench.log(job)) >= len(PLAN.stages)
            assert bench.log(job).count("succeeded") == 1
        with bench.gateway.database.read() as session:
            assert session.scalar(select(func.count(TaskRow.id))) == 0

    check()


def test_a_job_frees_scratch_as_it_goes(bench):
    bench.reads.write_text(">a\n" + "ACGT" * 100)
    job, is_there = bench.submit(service="counting", options={"kind": "reads"}), {}
    while bench.queues.messages:
        task, assignment = bench.take()
        bench.answer(task, perform(assignment, "writer", lambda _: None))
        is_there[assignment.stage] = any(Path(assignment.folder).glob(".cosift/stages/shards-*"))
    assert bench.status(job)["state"] == "succeeded"
    assert (is_there["counts"], is_there["results"]) == (True, False)


def test_an_idempotency_key_makes_one_job(bench):
    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda key: bench.post_job({"Idempotency-Key": key}), ["k 1", '"k 1"'] * 3))
    assert sorted(answer.status_code for answer in answers) == [200] * 5 + [201]
    assert len({answer.headers["location"] for answer in answers}) == 1
    assert "different request" in bench.post_job({"Idempotency-Key": "k 1"}, sample_id="other").json()["detail"]
    theirs = bench.theirs.post("/v1/jobs", json={"inputs": [str(bench.reads)]}, headers={"Idempotency-Key": "k 1"})
    assert theirs.status_code == 201


def test_listing_filters_and_pages(bench):
    odd = "x' OR 1=1 --%=\u00e9"
    jobs = [
        bench.submit(sample_id=odd if n == 2 else f"s{n}", tags={"plate": f"p={n % 2}", "n": f"{n}"}) for n in range(5)
    ]
    first = bench.ours.get("/v1/jobs?page_size=3").json()
    bench.submit()
    second = bench.ours.get("/v1/jobs", params={"page_size": 3, "page_token": first["next_page_token"]}).json()
    assert [job["id"] for job in first["items"] + second["items"]] == jobs[::-1]
    assert second["next_page_token"] is None
    with Client(bench.url, KEYS["ours"]) as client:

        def found(**filters):
            return [job.id for job in client.jobs(**filters)]

        assert found(sample_id=odd) == [jobs[2]]
        assert found(tags={"plate": "p=1"}) == [jobs[3], jobs[1]]
        assert found(tags={"plate": "p=1", "n": "3"}) == [jobs[3]]
        assert found(state="running") == [jobs[1], jobs[0]]
        assert found(created_after=client.status(jobs[3]).created_at, tags={"plate": "p=0"}) == [jobs[4]]
    assert bench.ours.get("/v1/jobs?sampel_id=s1").status_code == 422


@pytest.mark.parametrize(
    ("body", "pointer"),
    [
        ('"options": {"epochs": 0}', "#/options/epochs"),
        ('"options": {"colour": 1}', "#/options/colour"),
        ('"options": {"memory": "' + "9" * 400 + '"}', "#/options/memory"),
        ('"service": "baking"', "#/service"),
        ('"sample_id": "a\\u0000b"', "#/sample_id"),
        ('"options": {"host": "\\ud800"}', None),
        ('"options": {"beta": NaN}', None),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_says_where(bench, body, pointer):
    content = f'{{"inputs": ["{bench.reads}"], {body}}}'
    problem = bench.ours.post("/v1/jobs", content=content, headers={"Content-Type": "application/json"}).json()
    assert problem["status"] == (422 if pointer else 400)
    assert [fault["pointer"] for fault in problem["errors"]] == [pointer] * bool(pointer)
