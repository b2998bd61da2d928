"""Runs every MPI in turn, several times over, and keeps each one's best times."""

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
from floors import FLOORS, Row
from report import Key, Times, write_report

KERNEL_SIZES = "1e,16e,1K,8K,128K,2M"
COLLECTIVE_SIZES = "8,64,512,4K,16K,64K,256K,1M,4M,16M,64M"
SHORT_TO_LONG = ",".join(f"{n}e" for n in range(1, 17)) + ",256,1K,8K,128K,2M"
MORE_PROCESSES = 4  # with the first, an odd number
# One type for each kernel.
DISTINCT_TYPES = (
    "int8_t,int16_t,int32_t,int64_t,uint8_t,uint16_t,uint32_t,uint64_t,float,double,"
    "c_float_complex,c_double_complex,short_int,2int,long_int,float_int,double_int,"
    "2real,2double_precision,"
    "long_double,c_long_double_complex,long_double_int,real16,complex32"
)


def race(contenders: list[mpis.Mpi], rounds: int) -> Times:
    best: Times = {mpi.name: {} for mpi in contenders}
    for turn in range(rounds):
        print(f"Round {turn + 1} of {rounds}", file=sys.stderr)
        for ranks, sizes in ((1, KERNEL_SIZES), (2, COLLECTIVE_SIZES)):
            for mpi in contenders:
                for *fields, time in csv.reader(io.StringIO(mpi.run(ranks, sizes))):
                    key = Key(*fields)
                    best[mpi.name][key] = min(float(time), best[mpi.name].get(key, float("inf")))
    return best


def bench(ranks: int, *options: str) -> list[Row]:
    """Run avxplus bench, which has stock and the limit in the same process."""
    print(f"avxplus bench on {ranks}:", *options, file=sys.stderr)
    command = [*mpis.host_launcher()[0], "-n", str(ranks), mpis.TOOL, "bench", "--csv", *options]
    return list(csv.DictReader(io.StringIO(mpis.output_of(command))))


def margin(row: Row) -> float:
    """How far it is above the nearest floor of the report."""
    return min(floor.ratio(row) - floor.least for floor in FLOORS if floor.covers(row))


def bench_kernels(*options: str) -> list[Row]:
    """Now and then a contender is slow for the whole life of a process, or fast for one batch. So
    a row that is near a floor, or under it, is timed in more processes, and the median counts."""
    rows = bench(1, "--full", "--offset", "0,16", *options)
    samples = [[row] for row in rows]
    suspects: dict[tuple[str, str, str], list[int]] = {}
    for i, row in enumerate(rows):
        if margin(row) < 0.02:
            suspects.setdefault((row["op"], row["type"], row["offset"]), []).append(i)
    for _ in range(MORE_PROCESSES):
        for (op, type_, offset), indices in suspects.items():
            filters = ["--op", op, "--type", type_, "--offset", offset]
            sizes = ",".join(rows[i]["size"] for i in indices)
            for i, row in zip(indices, bench(1, "--full", *filters, "--size", sizes)):
                samples[i].append(row)
    return [sorted(tries, key=margin)[len(tries) // 2] for tries in samples]


def main() -> None:
    parser = argparse.ArgumentParser(prog="contrib/compare-peers", description=__doc__)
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
    folder = arguments.output.resolve()
    folder.mkdir(parents=True, exist_ok=True)

    contenders, skipped = mpis.prepare(folder)
    labels = {mpi.name: mpi.label for mpi in contenders}
    times = race(contenders, arguments.rounds)
    kernels = bench_kernels("--size", SHORT_TO_LONG)
    kernels += bench_kernels("--size", "256M", "--type", DISTINCT_TYPES)
    layers = bench(2, "--full", "--type", "float")
    for ranks in (4, 8):
        layers += bench(ranks, "--type", "float", "--size", "8,512,16K,256K,4M,16M")

    raw = {
        "labels": labels,
        "kernels": kernels,
        "layers": layers,
        "times": {name: [[*key, time] for key, time in t.items()] for name, t in times.items()},
    }
    (folder / "raw.json").write_text(json.dumps(raw))
    report = write_report(labels, skipped, times, kernels, layers)
    (folder / "report.md").write_text(report)
    draw(labels, times, folder / "speed.png")
    print(report, f"The report, speed.png and raw.json are in {folder}", sep="\n")


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"{' '.join(error.cmd)} failed:\n{error.stderr}")
