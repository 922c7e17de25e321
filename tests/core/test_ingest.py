import bz2
import csv
import gzip
import lzma
import random
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import pysam
import pytest
import xxhash
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import feather
from xopen import xopen

from cosift import CosiftError
from cosift.core.kmers import spell
from cosift.core.sequences import ingest as ingest_module
from cosift.core.sequences import source
from cosift.core.sequences.ingest import IDS_FILE, ingest, shard_folder
from cosift.core.sequences.records import read_records
from cosift.core.sequences.shard import Shard
from helpers import normalised, random_dna, sequence_lists

FASTQ = b"".join(b"@r%d\n%s\n+\n%s\n" % (i, random_dna(300, random.Random(i)).encode(), b"I" * 300) for i in range(50))


def read_back(content):
    with TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "input").write_bytes(content)
        shards, (file,) = ingest([folder / "input"], folder)
        assert file.xxh128 == xxhash.xxh3_128_hexdigest(content)
        records = []
        for part in (shard_folder(folder, index) for index in range(shards)):
            shard, ids = Shard.open(part), feather.read_table(part / IDS_FILE)["id"].to_pylist()
            records += [(name, spell(shard.codes(row))) for row, name in enumerate(ids)]
        return records


@given(sequence_lists, st.booleans(), st.sampled_from(["\n", "\r\n"]), st.sampled_from([7, 60, 10**6]), st.data())
def test_any_layout_and_any_cut_into_blocks_gives_the_same_records(sequences, is_fastq, newline, width, data):
    def wrapped(text):
        return [text[i : i + width] for i in range(0, len(text), width)] or [""]

    lines = []
    for i, sequence in enumerate(sequences):
        qualities = ["+", *wrapped("@+>I" * (len(sequence) // 4) + "@" * (len(sequence) % 4))] if is_fastq else []
        lines += [f"{'>@'[is_fastq]}s{i} about it", *wrapped(sequence), *qualities]
    content = (newline.join(lines) + newline * data.draw(st.integers(not sequences[-1], 2))).encode()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(source, "BLOCK_BYTES", data.draw(st.sampled_from([3, 50, 1000])))
        patch.setattr(ingest_module, "SHARD_BASES", data.draw(st.sampled_from([1, 500, 10**6])))
        patch.setattr(ingest_module, "SHARD_RECORDS", data.draw(st.sampled_from([2, 100])))
        assert read_back(content) == [(f"s{i}", normalised(sequence)) for i, sequence in enumerate(sequences)]


@given(
    st.lists(
        st.sampled_from([b">", b"@", b"+", b"\n", b"\r", b"ACGT", b"N", b" ", b";", b"\xff", b"a", b"\0"]), max_size=30
    )
)
def test_noise_is_refused_or_read_alike_by_ingest_and_extraction(tmp_path_factory, pieces):
    content = b">a\n" + b"".join(pieces)
    try:
        records = read_back(content)
    except CosiftError as error:
        assert "line" in str(error)
        return
    path = tmp_path_factory.mktemp("noise") / "input"
    path.write_bytes(content)
    assert [normalised(record.bases.decode()) for record in read_records(source.Source(path))] == [
        s for _, s in records
    ]


@pytest.mark.parametrize(
    "compress",
    [gzip.compress, bz2.compress, lzma.compress, lambda data: gzip.compress(data[:999]) + gzip.compress(data[999:])],
)
def test_compression_is_recognised_by_content(compress):
    assert read_back(compress(FASTQ)) == read_back(FASTQ)


def test_a_byte_order_mark_blank_lines_and_comments_change_nothing():
    assert read_back(b"\xef\xbb\xbf\n; note\n> a\nAC GT\n\n# more\nAC\n") == [("a", "ACGTAC")]


@pytest.mark.parametrize("suffix", ["gz", "bz2", "xz", "zst"])
@pytest.mark.parametrize("cut", [1, 6, 1500])
def test_a_truncated_archive_is_refused(tmp_path, suffix, cut):
    with xopen(tmp_path / f"whole.{suffix}", "wb", threads=0) as file:
        file.write(FASTQ)
    with pytest.raises(CosiftError, match=r"input: the file is .*truncated"):
        read_back((tmp_path / f"whole.{suffix}").read_bytes()[:-cut])


def test_a_damaged_archive_is_refused():
    content = bytearray(gzip.compress(FASTQ))
    content[-6] ^= 1
    with pytest.raises(CosiftError, match="damaged"):
        read_back(bytes(content))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"\n\n", "is empty"),
        (gzip.compress(b""), "is empty"),
        (b"ACGT\n", "line 1: not FASTA, FASTQ or BAM"),
        (b">a\nACGT\n>b\nMKVLAAGIE\n", "line 4: 'L' is not a nucleotide: this looks like protein"),
        (b">a\nAC7T\n", "line 2: '7' is not a nucleotide"),
        (b">a\nACGT>b\nACGT\n", "line 2: found '>' where bases were expected"),
        (b">a\nAC\n>\nAC\n", "line 3: the header has no id"),
        (b">\xe9\nAC\n", "line 1: the id is not UTF-8"),
        (b">a\rACGT\r>b\rACGT\r", "carriage return"),
        (b">" + b"a" * 70_000 + b"\nAC\n", "longer than the limit"),
        (b"@a\nACGT\n+\nIII\n", "ends inside a FASTQ record"),
        (b"@a\nACGT\n+\nIIIII\n", "line 4: the number of qualities differs"),
        (b"@a\nACGT\n+\nII I\n", "line 4: the qualities hold"),
        (b"@a\nACGT\n+\nIIII\n>b\nAC\n", "line 5: expected a FASTQ header"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_names_place_and_cause(content, message):
    with pytest.raises(CosiftError, match=re.escape(message)):
        read_back(content)


def test_bam_gives_each_read_once_as_sequenced(tmp_path):
    header = pysam.AlignmentHeader.from_dict({"SQ": [{"SN": "c", "LN": 99}]})
    with pysam.AlignmentFile(tmp_path / "a.bam", "wb", header=header) as bam:
        for name, flag, place in (("u", 4, "*\t0\t0\t*"), ("r", 16, "c\t1\t9\t4M"), ("r", 2048, "c\t9\t9\t4M")):
            bam.write(pysam.AlignedSegment.fromstring(f"{name}\t{flag}\t{place}\t*\t0\t0\tAACG\t*", header))
    content = (tmp_path / "a.bam").read_bytes()
    assert read_back(content) == [("u", "AACG"), ("r", "CGTT")]
    with pytest.raises(CosiftError, match="truncated"):
        read_back(content[:-30])


def test_public_specimens(shared):
    """Validity is judged as a result depends on it: a second title or another quality scale changes none."""
    with (shared / "formats/EXPECTED.tsv").open() as table:
        specimens = [shared / "formats" / row["file"] for row in csv.DictReader(table, delimiter="\t")]
    read = 0
    for path in specimens:
        lines = path.read_text().splitlines()
        letters = "".join(line for line in lines if not line.startswith((">", "#", ";"))).upper()
        is_protein = path.parent.name == "FASTA" and bool(set(letters) & set("EFILPQ"))
        if is_protein or (path.name.startswith("error_") and path.name != "error_diff_ids.fastq"):
            with pytest.raises(CosiftError, match="protein" if is_protein else "line"):
                read_back(path.read_bytes())
        else:
            expected = [
                (record.name, normalised("".join(record.sequence.split()))) for record in pysam.FastxFile(str(path))
            ]
            assert [s for _, s in read_back(path.read_bytes())] == [s for _, s in expected], path.name
            read += 1
    assert read > 50
