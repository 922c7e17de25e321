"""What the service costs: a run through Celery, many small jobs, status calls, and a large upload.

    python benchmarks/service.py READS

Needs redis-server on PATH. Prints a Markdown table.
"""

import argparse
import os
import random
import sys
import tempfile
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from itertools import repeat
from pathlib import Path

import httpx
import numpy as np
from sqlalchemy import insert, select

import cosift
from cosift.demo.sample import Member, write_demo
from cosift.gateway.store.database import Database
from cosift.gateway.store.tables import JobRow, LogRow, StageRow
from inputs import named_reads, write_fasta
from live import Stack, live_service, succeed
from measure import measure, print_table

COSIFT = [sys.executable, "-m", "cosift"]
SMALL_OPTIONS = {"epochs": 1, "plot_size": 500, "training_reads": 100}
Row = list[object]


def against_local(stack: Stack, reads: Path, work: Path) -> list[Row]:
    local = measure([*COSIFT, "run", reads, "-o", "local"], work).seconds
    os.environ["COSIFT_API_KEY"] = stack.key
    remote = measure([*COSIFT, "submit", reads, "--no-upload", "--server", stack.url, "-o", "remote"], work).seconds
    same = cosift.open_run(work / "local").table().equals(cosift.open_run(work / "remote").table())
    return [
        ["`cosift run`", f"{local:.1f} s"],
        ["`cosift submit` through Celery, results fetched", f"{remote:.1f} s, {remote / local:.2f}x"],
        ["The two tables are equal", "yes" if same else "NO"],
    ]


def small_jobs(stack: Stack, count: int, whole_every: int, work: Path) -> list[Row]:
    """Each has reads of its own. Drawing a report takes longer than all the rest, so only some run whole."""
    rng = np.random.default_rng(1)
    for number in range(count):
        genome = Member("genome", [rng.integers(4, size=40_000, dtype=np.uint8)], 10)
        write_fasta(work / f"small{number}.fa", named_reads([genome], rng))

    def submit(number: int) -> str:
        service = ("counting", "coverage", "coding")[number % 3] if number % whole_every else None
        upload = stack.client.upload(work / f"small{number}.fa")
        return stack.client.submit([upload.location], SMALL_OPTIONS, service=service).id

    start = time.perf_counter()
    with ThreadPoolExecutor(32) as pool:
        jobs = list(pool.map(submit, range(count)))
    finished = sum(stack.client.wait(job).state == "succeeded" for job in jobs)
    what = f"{count} small jobs at once ({len(range(0, count, whole_every))} whole, the rest one service)"
    return [[what, f"{finished} succeeded, in {time.perf_counter() - start:.0f} s"]]


def store_copies(stack: Stack, job: str, count: int) -> list[str]:
    """Copies of a real job with its stages and log, written while the gateway is stopped."""
    stack.kill("gateway")
    database, ids = Database(f"sqlite:///{stack.data_dir}/state/jobs.db"), [uuid.uuid4().hex for _ in range(count)]
    with database.engine.begin() as connection:
        for table, key in ((JobRow, "id"), (StageRow, "job_id"), (LogRow, "job_id")):
            for original in connection.execute(select(table).filter_by(**{key: job})).mappings().all():
                row = {name: value for name, value in original.items() if name not in ("number", "idempotency_key")}
                connection.execute(insert(table), [row | {key: copy} for copy in ids])
    database.engine.dispose()
    stack.start_gateway()
    return ids


def status_calls(stack: Stack, job: str, stored: int, calls: int) -> list[Row]:
    ids, rows = store_copies(stack, job, stored), []
    paths = {"Status": [f"/v1/jobs/{copy}" for copy in random.Random(1).choices(ids, k=calls)]}
    paths["A page of 100 jobs"] = ["/v1/jobs?state=succeeded"] * (calls // 4)
    with httpx.Client(base_url=stack.url, headers={"Authorization": f"Bearer {stack.key}"}) as http:
        for what, requests in paths.items():
            taken = [http.get(path).raise_for_status().elapsed.total_seconds() * 1000 for path in requests]
            median, slow = np.percentile(taken, [50, 99])
            rows.append([f"{what}, with {stored:,} stored", f"median {median:.1f} ms, 99th percentile {slow:.1f} ms"])
    return rows


def large_upload(stack: Stack, megabytes: int) -> list[Row]:
    def anonymous_megabytes() -> float:
        memory = stack.processes["gateway"].memory_info()
        return (memory.rss - memory.shared) / 1e6

    samples, start = [anonymous_megabytes()], time.perf_counter()
    body, headers = repeat(os.urandom(10**6), megabytes), {"Authorization": f"Bearer {stack.key}"}
    with ThreadPoolExecutor(1) as pool:
        sent = pool.submit(httpx.post, f"{stack.url}/v1/uploads?name=big", content=body, headers=headers, timeout=None)
        while not sent.done():
            samples.append(anonymous_megabytes())
            time.sleep(0.05)
    size, seconds = sent.result().raise_for_status().json()["size"], time.perf_counter() - start
    figures = f"{samples[0]:.0f} MB before, {max(samples):.0f} MB at the peak; {seconds:.0f} s"
    return [[f"Gateway's memory in an upload of {size / 1e9:g} GB", figures]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reads", type=Path)
    parser.add_argument("--jobs", type=int, default=200)
    parser.add_argument("--whole-every", type=int, default=10, help="1 makes every small job a whole analysis.")
    parser.add_argument("--stored", type=int, default=10_000)
    parser.add_argument("--calls", type=int, default=2000)
    parser.add_argument("--upload-mb", type=int, default=5000)
    arguments = parser.parse_args()
    reads = arguments.reads.resolve()
    with tempfile.TemporaryDirectory() as name, live_service(Path(name, "stack"), reads.parent) as stack:
        work = Path(name)
        # A service is long-lived, so it is timed once it has done a job. This also compiles the kernels for both.
        first = stack.client.submit([stack.client.upload(write_demo(work)).location]).id
        succeed(stack, first)
        rows = against_local(stack, reads, work)
        rows += small_jobs(stack, arguments.jobs, arguments.whole_every, work)
        rows += status_calls(stack, first, arguments.stored, arguments.calls)
        rows += large_upload(stack, arguments.upload_mb)
    print_table(["Measure", "Result"], rows)


if __name__ == "__main__":
    main()
