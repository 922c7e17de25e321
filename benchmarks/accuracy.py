"""Score default runs on simulated mixtures of real genomes, over several seeds.

    accuracy.py SHARED SCENARIO... [--seeds 1 2 3]

SHARED holds tools/, scenarios/ and genomes/. A scenario is a name in scenarios/, or a TOML file.
"""

import argparse
import csv
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import cosift
from measure import measure, print_table


def score(shared: Path, scenario: Path, seed: int, folder: Path) -> list[dict[str, float | str]]:
    """A row for each true genome."""
    tools = shared / "tools"
    measure([sys.executable, tools / "mix.py", scenario, folder, "--seed", str(seed)], folder)
    measure("cosift run reads.fa -o run && cosift export run -o table.tsv", folder)
    scores, recalls = (
        measure([sys.executable, tools / tool, "truth.tsv", "table.tsv"], folder).output
        for tool in ("score.py", "neighbours.py")
    )
    components = {c.name: c for c in cosift.open_run(folder / "run").summary.components}
    with (shared / "genomes/MANIFEST.tsv").open() as manifest:
        genomes = {row["slug"]: row for row in csv.DictReader(manifest, delimiter="\t")}
    kinds = {"mito_": "mitochondrion", "plastid_": "plastid", "Euk": "eukaryote", "Bac": "bacterium", "Arc": "archaeon"}
    lines = [line.split() for line in scores.splitlines()[1:-1]]
    rows = []
    for source, role, megabases, name, _, _, f1 in lines:
        size, found = int(genomes[source]["bases"]), components[name]
        depth = 1e6 * float(megabases) / size
        kind = next(
            kind
            for start, kind in kinds.items()
            if source.startswith(start) or genomes[source]["lineage"].startswith(start)
        )
        rows.append(
            {
                "source": source,
                "depth": depth,
                "f1": float(f1),
                "is_right": found.kind == kind and (found.role == "host") == (role == "host"),
                "error": max(abs((found.genome_size or 0) / size - 1), abs((found.coverage or 0) / depth - 1)),
                "extra": len(components) - len(lines),
                "recall": float(re.findall(r"mean ([\d.]+)", recalls)[0]),
            }
        )
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("shared", type=Path)
    parser.add_argument("scenarios", nargs="+")
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    args = parser.parse_args()
    for name in args.scenarios:
        scenario = Path(name if name.endswith(".toml") else args.shared / f"scenarios/{name}.toml").absolute()
        rows = []
        for seed in args.seeds:
            with TemporaryDirectory() as folder:
                rows += score(args.shared.absolute(), scenario, seed, Path(folder))
        print(f"\n{scenario.stem}: at most {max(row['extra'] for row in rows)} components too many; ", end="")
        print(f"neighbour recall {min(row['recall'] for row in rows):.3f} or more\n")
        table = []
        for source in dict.fromkeys(row["source"] for row in rows):
            own = [row for row in rows if row["source"] == source]
            right, error = sum(row["is_right"] for row in own), max(row["error"] for row in own)
            table.append(
                [
                    source,
                    f"{own[0]['depth']:.1f}",
                    f"{min(row['f1'] for row in own):.3f}",
                    f"{right} of {len(own)}",
                    f"{error:.0%}",
                ]
            )
        print_table(["Genome", "Depth", "Lowest F1", "Right kind and role", "Largest error in size or coverage"], table)


if __name__ == "__main__":
    main()
