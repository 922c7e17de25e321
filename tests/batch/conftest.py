import csv
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

import cosift
from cosift.batch.demo import write_demo_batch

PIPELINE = Path(__file__).parents[2] / "nextflow"


@pytest.fixture(scope="session")
def pipeline():
    return PIPELINE


@pytest.fixture(scope="session")
def read_tsv():
    def read(path):
        with path.open(encoding="utf-8", newline="") as file:
            return list(csv.DictReader(file, delimiter="\t"))

    return read


@pytest.fixture(scope="session")
def demo_batch(tmp_path_factory):
    """The folder of three small read sets with one contaminant between them, and of their sheet."""
    return write_demo_batch(tmp_path_factory.mktemp("demo_batch"), 3, seed=4).parent


@pytest.fixture(scope="session")
def demo_runs(demo_batch, tmp_path_factory):
    """The folder of their runs. Tests must not change it."""
    folder = tmp_path_factory.mktemp("demo_runs")
    for reads in demo_batch.glob("*.fastq.gz"):
        cosift.run(reads, folder / reads.name.split(".")[0], threads=2, epochs=1, plot_size=500)
    return folder


@dataclass
class Engine:
    """The real Nextflow, launched in a folder of its own."""

    command: str
    folder: Path
    environment: dict

    def start(self, *arguments):
        return subprocess.Popen(
            [self.command, *map(str, arguments)],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )

    def __call__(self, *arguments, status=0):
        with self.start(*arguments) as process:
            try:
                said = process.communicate(timeout=1200)[0]
            finally:
                process.terminate()
        assert process.returncode == status, said
        return said

    def run(self, *arguments, status=0):
        return self("run", PIPELINE, "--outdir", "results", *arguments, status=status)

    @property
    def results(self):
        return self.folder / "results"

    @property
    def trace(self):
        """The tasks of the last run. `step` is the process's own name, and `sample` is from its tag."""
        with (self.results / "pipeline_info" / "trace.tsv").open() as file:
            tasks = list(csv.DictReader(file, delimiter="\t"))
        return [task | {"step": task["process"].split(":")[-1], "sample": task["tag"].split()[0]} for task in tasks]


@pytest.fixture
def nextflow(request, program, tmp_path):
    folder = tmp_path / "launch"
    folder.mkdir()
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("COSIFT_", "NXF_"))}
    environment |= {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "LC_ALL": "C.UTF-8",
        "NXF_OFFLINE": "true",
        "NXF_ANSI_LOG": "false",
        "NXF_DISABLE_CHECK_LATEST": "true",
    }
    return Engine(program(getattr(request, "param", "nextflow")), folder, environment)
