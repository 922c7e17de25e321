import csv
import io
import json
import os
from unicodedata import normalize

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cosift.batch.sheet import COLUMNS, MOST_ROWS, read_sheet
from cosift.cli.commands.run import run_command
from cosift.cli.options import given as given_options
from cosift.core.errors import CosiftError
from cosift.pipeline.params import RunParams

CLEAN = "sample,sequences,target\n001,a.fa,Wolbachia\n001,b.fa,\ntick 7,c.fa,\n"


@pytest.fixture
def sheet(tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.fa").write_text(f">{name}\nACGT\n")

    def write(text, encoding="utf-8"):
        (tmp_path / "samples.csv").write_bytes(text.encode(encoding))
        return tmp_path / "samples.csv"

    return write


@pytest.fixture
def plan(cli, sheet):
    def make(text, **options):
        outcome = cli("check-sheet", sheet(text), "--print", "plan", "--options", json.dumps(options))
        return json.loads(outcome.out)

    return make


def test_rows_that_share_a_sample_are_its_files(plan, tmp_path):
    assert [(sample["name"], sample["job"]) for sample in plan(CLEAN)["samples"]] == [
        ("001", {"inputs": [str(tmp_path / "a.fa"), str(tmp_path / "b.fa")], "target": "Wolbachia"}),
        ("tick 7", {"inputs": [str(tmp_path / "c.fa")]}),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace("tick 7", "tick\N{NO-BREAK SPACE}7"),
        "Plate 4,,\n,,\n" + CLEAN.replace("\n", ",,\n") + ",,,,\n",
        CLEAN.replace("sample,sequences,target", " Sample , SEQUENCES,Target "),
        CLEAN + "sample,sequences,target\n001,a.fa,wolbachia\n",
        '"","target","sequences","sample"\n"1","Wolbachia","a.fa","001"\n"2","","b.fa","001"\n"3",NA,"c.fa","tick 7"',
    ],
    ids=["excel", "mac", "semicolons", "tabs", "pasted", "title", "headings", "joined", "from_r"],
)
def test_a_sheet_as_people_save_it_gives_the_clean_plan(plan, text):
    assert plan(text) == plan(CLEAN)


def test_every_fault_is_told_at_once_with_row_and_column(cli, sheet):
    text = """sample,sequences,kind,taget,host
good,a.fa
,b.fa
../up,b.fa

Good,c.fa
gone,missing.fa
odd,a.fa,pacbio
torn,a.fa,,,fly
torn,b.fa,,,moth
bare,
far,s3://bucket/a.fa
wide,a.fa,,,,extra
folder,.
"two
lines",a.fa
"""
    lines = cli("check-sheet", sheet(text), status=1).err.splitlines()
    expected = [
        "has 12 faults",
        "row 1, column 'taget': if this is target",
        "row 3, column sample: is empty",
        "row 4, column sample: '../up' cannot name a folder",
        "row 6, column sample: 'Good' is spelt 'good' on row 2",
        "row 7, column sequences: there is no file",
        "row 8, column kind: 'pacbio' is not reads",
        "row 10, column host: 'moth' disagrees with 'fly' on row 9",
        "row 11, column sequences: is empty",
        "row 12, column sequences: 's3://bucket/a.fa' is an address",
        "row 13, column 6: 'extra' has no heading",
        "row 14, column sequences: ",
        "column sample: 'two\\nlines' holds a line break",
    ]
    for line, part in zip(lines, expected, strict=True):
        assert part in line


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        ("", "utf-8", "the file is empty"),
        ("sample,sequences\n", "utf-8", "no sample below the headings"),
        ("sample,fastq_1\nx,a.fa\n", "utf-8", "row 1: no column sequences among the headings 'sample', 'fastq_1'"),
        ("sample,sequences,sequences\nx,a.fa,b.fa\n", "utf-8", "the heading occurs twice"),
        (CLEAN, "utf-16", "in UTF-8"),
        ("sample,sequences\n" + "x,a.fa\n" * (MOST_ROWS + 1), "utf-8", "limit of 10,000 rows"),
        ("sample,sequences\nx," + "a" * 5000, "utf-8", "there is no file"),
    ],
    ids=range(7),
)
def test_a_sheet_that_cannot_be_used_is_refused(cli, sheet, text, encoding, cause):
    assert cause in cli("check-sheet", sheet(text, encoding), status=1).err


def test_an_assemblys_files_gather_over_rows_and_must_suit_its_kind(cli, sheet, plan, tmp_path):
    (sample,) = plan("sample,sequences,kind,bam,hits\nx,a.fa,Assembly,b.fa\nx,a.fa,,c.fa,b.fa\n")["samples"]
    a, b, c = (str(tmp_path / f"{name}.fa") for name in "abc")
    assert sample["job"] == {"inputs": [a], "bam": [b, c], "hits": [b], "kind": "assembly"}
    unsuited = sheet("sample,sequences,kind,bam\nx,a.fa,reads\nx,,,b.fa\n")
    assert "row 3, column bam: --bam is for assemblies" in cli("check-sheet", unsuited, status=1).err


def test_every_source_of_depth_and_links_has_a_column(plan, tmp_path):
    text = "sample,sequences,Mates 2,Mates 1,reads,depth,gfa,hic\nx,a.fa,b.fa,a.fa,a.fa,b.fa\n"
    text += "x,,a.fa,c.fa,,b.fa,c.fa,a.fa\n"
    (sample,) = plan(text, memory="3G")["samples"]
    a, b, c = (str(tmp_path / f"{name}.fa") for name in "abc")
    files = {"inputs": [a], "mates": [a, b, c, a], "reads": [a], "depth": b, "gfa": c, "hic": [a]}
    assert sample["job"] == files | {"memory": "3G"}
    assert (sample["file_bytes"], sample["extra_memory"]) == (9 * 8, 1 << 30)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("mates_1,mates_2\nx,a.fa,b.fa\nx,,,c.fa", "row 2, column mates_2: is empty"),
        ("mates_1,mates_2\nx,a.fa,a.fa,b.fa\nx,,a.fa,c.fa", "row 3, column mates_1: is empty or repeats"),
        ("mates\nx,a.fa,b.fa", "if this is mates_1 or mates_2"),
        ("gfa\nx,a.fa,b.fa\nx,,c.fa", "row 3, column gfa: a sample takes one such file, and row 2"),
        ("kind,mates_1,mates_2\nx,a.fa,reads,b.fa,c.fa", "row 2, column mates_1: --mates is for assemblies"),
    ],
)
def test_files_that_do_not_go_together_are_refused(cli, sheet, text, cause):
    assert cause in cli("check-sheet", sheet("sample,sequences," + text), status=1).err


def test_unused_columns_and_shared_files_only_warn(plan):
    warnings = plan("sample,sequences,Collected by\nx,a.fa,me\ny,a.fa\n", config_profile_name="site")["warnings"]
    for warning, part in zip(warnings, ["config_profile_name", "'Collected by'", "row 3: the same seq"], strict=True):
        assert part in warning


def test_a_key_follows_its_own_sample_alone(plan, tmp_path):
    def keys(text=CLEAN, **options):
        return [sample["key"] for sample in plan(text, **options)["samples"]]

    first, second = keys()
    assert keys() == [first, second]
    assert not {*keys(seed=2)} & {first, second}
    assert [a == b for a, b in zip(keys(CLEAN.replace("Wol", "X")), (first, second), strict=True)] == [False, True]
    (tmp_path / "c.fa").write_text(">c\nTTTT\n")
    os.utime(tmp_path / "c.fa", (1, 1))
    assert [a == b for a, b in zip(keys(), (first, second), strict=True)] == [True, False]


def test_arguments_and_job_say_the_same(plan, tmp_path):
    """The one goes to a server and the other to `cosift stage`."""
    files = [str(tmp_path / "a.fa"), str(tmp_path / "b.fa")]
    options = {"plotSize": 600, "coding-gff": True, "canonical": "false", "epoch_plots": False, "id_list": files}
    options |= {"coverage_bins": [5, 20], "host": 7, "target": "overridden"}
    sample = plan(CLEAN.replace("Wolbachia", "--seed=3"), **options)["samples"][0]
    typed = run_command.make_context("run", ["-o", "out", *sample["arguments"]]).params
    params = RunParams.parse(sample["job"])
    assert RunParams.parse(given_options({name: typed[name] for name in RunParams.model_fields})) == params
    assert (params.plot_size, params.canonical, params.host, params.target) == (600, False, "7", "--seed=3")
    assert sample["files"] == files


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"epoch": 3}, "did you mean --epochs?"),
        ({"epochs": 0}, "--epochs: Input should be greater"),
        ({"inputs": "a.fa"}, "belongs to one sample"),
        ({"gfa": "a.fa"}, "belongs to one sample"),
        ([1], "not a JSON object"),
    ],
)
def test_faulty_shared_options_are_refused(cli, sheet, options, cause):
    assert cause in cli("check-sheet", sheet(CLEAN), "--options", json.dumps(options), status=2).err


@given(names=st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\0"), max_size=8), min_size=1))
def test_any_name_is_kept_as_it_is_or_refused(tmp_path, names):
    text = io.StringIO()
    csv.writer(text).writerows([["sequences", "sample"], *(["a.fa", name] for name in names)])
    (tmp_path / "s.csv").write_bytes(text.getvalue().encode())
    try:
        sheet = read_sheet(tmp_path / "s.csv")
        sheet.refuse_if_faulty()
    except CosiftError:
        return
    kept = [sample.name for sample in sheet.samples.values()]
    assert kept == list(dict.fromkeys(normalize("NFC", name.strip()).replace("\xa0", " ") for name in names))
    assert all((tmp_path / name).resolve().parent == tmp_path for name in kept)


def test_the_sheets_schema_names_the_same_columns(pipeline):
    schema = json.loads((pipeline / "assets" / "schema_input.json").read_text())
    assert tuple(schema["items"]["properties"]) == COLUMNS
