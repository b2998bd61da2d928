"""Runs every MPI in turn, several times over, and keeps each one's best times."""

from __future__ import annotations

import csv
import io
import sys
from statistics import median
from typing import Dict, List, NamedTuple

from mpis import Mpi
from report import Key, Times

ALIKE = 1.4  # the most by which two latencies differ if the cores are placed alike


class Sample(NamedTuple):
    time: float
    latency_before: float
    latency_after: float

    def is_placed_as(self, latency: float) -> bool:
        return all(latency / ALIKE <= own <= latency * ALIKE for own in self[1:])


Samples = Dict[Key, List[Sample]]


def run(mpi: Mpi, ranks: int, sizes: str, samples: Samples) -> None:
    for line in csv.reader(io.StringIO(mpi.run(ranks, sizes))):
        samples.setdefault(Key(*line[:4]), []).append(Sample(*map(float, line[4:])))


def gaps(samples: Samples, latency: float) -> int:
    """How many cells have no time from cores at that distance."""
    return sum(not any(s.is_placed_as(latency) for s in cell) for cell in samples.values())


def best_time(cell: list[Sample], latency: float) -> float:
    return min(s.time for s in [s for s in cell if s.is_placed_as(latency)] or cell)


def race(contenders: list[Mpi], ranks: int, sizes: str, rounds: int) -> tuple[Times, str]:
    """Only times from the usual placement of the cores count, so that luck favours no MPI. One
    that lacks such a time gets more turns. Also returns a sentence on that placement."""
    samples: dict[str, Samples] = {mpi.name: {} for mpi in contenders}
    for turn in range(rounds):
        print(f"Round {turn + 1} of {rounds} on {ranks}", file=sys.stderr)
        for mpi in contenders:
            run(mpi, ranks, sizes, samples[mpi.name])
    everything = [s for cells in samples.values() for cell in cells.values() for s in cell]
    usual = median(s.latency_before for s in everything)
    for _ in range(rounds):
        for mpi in contenders:
            if gaps(samples[mpi.name], usual):
                run(mpi, ranks, sizes, samples[mpi.name])

    share = sum(s.is_placed_as(usual) for s in everything) / len(everything)
    note = f"A cache line crossed between the cores in about {usual:.0f} ns for {share:.0%} of the"
    note += " times, and only those count."
    for mpi in contenders:
        if missing := gaps(samples[mpi.name], usual):
            note += f" {missing} cells of {mpi.label} have only other times, and show those."
    times = {
        name: {key: best_time(cell, usual) for key, cell in cells.items()}
        for name, cells in samples.items()
    }
    return times, note
