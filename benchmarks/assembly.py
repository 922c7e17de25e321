"""Time an assembly's run beside SemiBin2 and MetaBAT2, where they are on PATH, and at growing numbers of contigs.

    assembly.py FOLDER [--contigs 125000 500000]

FOLDER holds contigs.fa, pairs.bam, refs.fa and refs.tsv.
"""

import argparse
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from inputs import write_short_contigs
from measure import measure, print_table

RUN = "rm -rf run && cosift run contigs.fa -o run --threads 2"
COMMANDS = {
    "cosift": f"{RUN} --bam pairs.bam --reference refs.fa --lineages refs.tsv",
    "cosift, no references": f"{RUN} --bam pairs.bam",
    "SemiBin2": "SemiBin2 single_easy_bin --environment global -i contigs.fa -b pairs.bam -o semibin -t 2",
    "metabat2": "jgi_summarize_bam_contig_depths --outputDepth depth pairs.bam"
    " && metabat2 -i contigs.fa -a depth -o bins/bin -m 1500 -s 100000 -t 2",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--contigs", type=int, nargs="*", default=[125_000, 500_000])
    args = parser.parse_args()
    with TemporaryDirectory() as name:
        folder, costs = Path(name), {}
        for file in args.folder.iterdir():
            (folder / file.name).symlink_to(file.absolute())
        measure(COMMANDS["cosift"], folder)
        costs = {
            tool: measure(command, folder) for tool, command in COMMANDS.items() if shutil.which(tool.split(",")[0])
        }
        for count in args.contigs:
            (folder / "contigs.fa").unlink()
            write_short_contigs(folder / "contigs.fa", count)
            costs[f"cosift, {count:,} contigs"] = measure(RUN, folder)
        print_table(
            ["Run", "Seconds", "MB"], [[tool, f"{c.seconds:.1f}", f"{c.megabytes:.0f}"] for tool, c in costs.items()]
        )


if __name__ == "__main__":
    main()
