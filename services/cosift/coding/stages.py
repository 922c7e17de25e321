from string import punctuation
from urllib.parse import quote

import numpy as np

from cosift.coding.params import CodingParams
from cosift.coding.scan import coding_bases, coding_segments
from cosift.coding.table import DEFAULT_TABLE, read_table
from cosift.core.arrays import ratio
from cosift.core.params import Params
from cosift.core.sample import ids_of, shard_of
from cosift.core.stage import Task

# GFF3 wants the rest of a sequence id escaped, but tools match ids literally, so only these are.
_SAFE_IN_GFF = punctuation.replace("%", "").replace("#", "").replace(">", "")


def load_table(task: Task, params: CodingParams) -> None:
    task.save(scores=read_table(params.hexamer_table or DEFAULT_TABLE))


def scan_shard(task: Task, params: CodingParams) -> None:
    shard = shard_of(task)
    segments = coding_segments(shard, task["hexamers"].array("scores"), params.coding_threshold)
    task.save(coding_density=ratio(coding_bases(segments, len(shard)), shard.lengths))
    if params.coding_gff:
        task.save(segments=np.sort(segments, order=["record", "start", "end"]))


def write_gff(task: Task, _: Params) -> None:
    ids, first_row = ids_of(task), task["catalogue"].array("first_row")
    with task.published("coding.gff").open("w") as gff:
        gff.write("##gff-version 3\n")
        for index in range(task["coding"].parts):
            names = [quote(name, _SAFE_IN_GFF) for name in ids[first_row[index] : first_row[index + 1]].to_pylist()]
            gff.writelines(
                f"{names[record]}\tcosift\tCDS\t{start + 1}\t{end}\t{millibits / 1000:.3f}\t{'+-'[reverse]}\t0\t.\n"
                for record, start, end, millibits, reverse in task["coding"].array("segments", index).tolist()
            )
