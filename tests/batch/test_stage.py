import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import cosift
from cosift.pipeline.graph import build_graph
from cosift.pipeline.params import RunParams
from cosift.pipeline.steps import parse_part, share_out, spell_part


def write_job(folder, reads, **options):
    (folder / "job.json").write_text(json.dumps({"inputs": [str(reads)], **options}))
    return folder / "job.json"


def from_options(folders):
    return [word for folder in folders for word in ("--from", folder)]


def content_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_steps_give_the_run_and_do_each_task_once(cli, sample, finished, tmp_path):
    job, earlier = write_job(tmp_path, sample.reads), []
    while True:
        out = tmp_path / f"step{len(earlier)}"
        parts = cli("stage", "advance", job, "-o", out, "--tasks-per-part", 2, *from_options(earlier)).out.splitlines()
        if not parts:
            break
        earlier.append(out)
        seen = from_options(earlier)
        for part in parts:
            earlier.append(tmp_path / f"step{len(earlier)}")
            cli("stage", "run", job, *part.split(), "-o", earlier[-1], *seen)

    run = cosift.open_run(out)
    assert run.table().equals(finished.table())
    assert run.summary == finished.summary
    assert {path.name for path in out.iterdir()} == {path.name for path in finished.folder.iterdir()} - {".cosift"}
    tasks = [(path.parent.name, path.name) for folder in earlier for path in folder.glob(".cosift/stages/*/*")]
    assert len(tasks) == len(set(tasks))
    assert sum(any(folder.glob(".cosift/stages/kmers-*/*")) for folder in earlier) == 2


def test_a_narrow_sample_takes_one_step(cli, few_reads, tmp_path):
    job = write_job(tmp_path, few_reads, epochs=1, plot_size=500)
    assert cli("stage", "advance", job, "-o", tmp_path / "run", "--tasks-per-part", 64).out == ""
    assert cosift.open_run(tmp_path / "run").summary.sequences == 40
    listed = [row["stage"] for row in cli("stage", "list", job).rows]
    assert listed == [stage.name for stage in build_graph(RunParams(inputs=[few_reads]))]


def test_a_part_reads_earlier_steps_without_changing_them_and_refuses_stale_ones(cli, sample, tmp_path):
    job, first = write_job(tmp_path, sample.reads), tmp_path / "first"
    cli("stage", "advance", job, "-o", first, "--tasks-per-part", 1)
    before = content_of(first)
    cli("stage", "run", job, "kmers:1", "-o", tmp_path / "part", "--from", first)
    assert content_of(first) == before
    assert [path.name for path in (tmp_path / "part").glob(".cosift/stages/*/*")] == ["1"]

    def refusal(*words, status):
        return cli("stage", "run", job, *words, "-o", tmp_path / "refused", status=status).err

    assert "kmers has 3 tasks" in refusal("kmers:2-3", "--from", first, status=2)
    assert "no stage 'kmer'" in refusal("kmer:0", "--from", first, status=2)
    assert "such as kmers:0-63" in refusal("kmers:3-1", status=2)
    assert "not the folder of an earlier step" in refusal("kmers:0", "--from", tmp_path, status=1)
    write_job(tmp_path, sample.reads, coverage_k=21)
    assert "kmers needs sampling" in refusal("kmers:0", "--from", first, status=1)


@pytest.mark.parametrize(("text", "cause"), [("{", "not JSON"), ("[]", "expected an object"), ("{}", "--inputs")])
def test_a_faulty_job_file_is_refused(cli, tmp_path, text, cause):
    (tmp_path / "job.json").write_text(text)
    assert cause in cli("stage", "list", tmp_path / "job.json", status=2).err


@given(st.dictionaries(st.sampled_from("abc"), st.integers(1, 300), min_size=1), st.integers(1, 70))
def test_parts_hold_every_task_once(counts, size):
    parts = [parse_part(spell_part(part).split()) for part in share_out(counts, size)]
    assert all(0 < len(tasks) <= size for part in parts for tasks in part.values())
    for name, count in counts.items():
        assert [task for part in parts for task in part.get(name, ())] == list(range(count))


def test_the_pipeline_has_rounds_enough_to_scatter_every_stage(pipeline, few_reads):
    rounds = len(re.findall(r"^ +ROUND_\d+\(", (pipeline / "subworkflows/local/standalone.nf").read_text(), re.M))
    searches = dict.fromkeys(("ssu_reference", "reference", "lineages", "diamond_db"), few_reads)
    for options in ({"kind": "reads"}, {"kind": "assembly"}, {"kind": "assembly", "method": "seqdex"}):
        depth = {}
        for stage in build_graph(RunParams(inputs=[few_reads], **options, **searches)):
            depth[stage.name] = max((depth[name] for name in stage.inputs), default=0) + bool(stage.per)
        assert 0 < max(depth.values()) <= rounds
