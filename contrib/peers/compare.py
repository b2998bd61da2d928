"""Measures avxplus beside other MPIs, and writes a report, a figure and the raw times."""

from __future__ import annotations

import argparse
import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import mpis
from figure import draw
from mpis import VARIANTS
from race import race
from report import Results, Row, write_report

KERNEL_SIZES = "1e,16e,1K,8K,128K,2M"
COLLECTIVE_SIZES = "8,1K,16K,64K,256K,1M,4M,32M"
# The cases of test/bench that no peer has.
EXTENSIONS = "average,average-vs-sum,shared,shared-vs-local"
SINGLE_ROWS = (
    "average-float16,average-bfloat16,dup-once,dup-many,window,file,busy-thread,"
    "user-struct,user-struct-reduce,user-vector,user-vector-reduce"
)


def bench(ranks: int, program: list[str], *options: str) -> list[Row]:
    """Run one of our benchmarks, which have their baseline in the same process."""
    print(f"bench on {ranks}:", *options, file=sys.stderr)
    command = [*mpis.host_launcher()[0], "-n", str(ranks), *program, "--csv", *options]
    return list(csv.DictReader(io.StringIO(mpis.output_of(command))))


def read_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="contrib/compare-peers", description=__doc__)
    parser.add_argument(
        "--collectives", action="store_true", help="only the collectives against the peers"
    )
    parser.add_argument(
        "--prepare", action="store_true", help="install and build the peers, and time nothing"
    )
    parser.add_argument(
        "--beside", type=Path, metavar="PREFIX", help="also time the avxplus installed there"
    )
    parser.add_argument("--rounds", type=int, default=5, help="turns for each MPI (default 5)")
    parser.add_argument(
        "--output",
        type=Path,
        default=mpis.ROOT / "build/peers",
        help="where the results and the peers go (default build/peers)",
    )
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def save(results: Results, folder: Path) -> None:
    times = {name: [[*key, time] for key, time in t.items()] for name, t in results.times.items()}
    (folder / "raw.json").write_text(json.dumps({**results._asdict(), "times": times}))
    report = write_report(results)
    (folder / "report.md").write_text(report)
    shown = {name: label for name, label in results.labels.items() if name not in VARIANTS}
    draw(shown, results.times, folder / "speed.png")
    print(report, f"The report, speed.png and raw.json are in {folder}", sep="\n")


def main() -> None:
    arguments = read_arguments()
    folder = arguments.output.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    contenders, skipped = mpis.prepare(folder, arguments.beside)
    labels = {mpi.name: mpi.label for mpi in contenders}
    if arguments.prepare:
        print(*(f"Ready: {label}" for label in labels.values()), *skipped, sep="\n")
        return

    times, placement = race(contenders, 2, COLLECTIVE_SIZES, arguments.rounds)
    results = Results(labels, [placement, *skipped], times, [], [])
    if not arguments.collectives:
        alone = [mpi for mpi in contenders if mpi.name not in VARIANTS]
        for name, cells in race(alone, 1, KERNEL_SIZES, arguments.rounds)[0].items():
            times[name].update(cells)
        results.kernels.extend(bench(1, mpis.USERS_BENCH, "--size", KERNEL_SIZES))
        sizes = ["--type", "float", "--size", COLLECTIVE_SIZES]
        results.layers.extend(bench(2, mpis.USERS_BENCH, "--case", "deterministic", *sizes))
        results.layers.extend(bench(2, mpis.DEVELOPERS_BENCH, "--case", EXTENSIONS, *sizes))
        results.layers.extend(bench(2, mpis.DEVELOPERS_BENCH, "--case", SINGLE_ROWS))
    save(results, folder)


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"{' '.join(error.cmd)} failed:\n{error.stderr}")
    except (OSError, subprocess.TimeoutExpired) as error:
        sys.exit(f"contrib/compare-peers: {error}")
