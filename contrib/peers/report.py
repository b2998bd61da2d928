"""Turns the times into Markdown tables."""

from __future__ import annotations

import re
from pathlib import Path
from statistics import geometric_mean
from typing import Dict, Iterable, NamedTuple

from floors import FLOORS, Floor, Row
from mpis import OURS, STOCK


class Key(NamedTuple):
    call: str
    op: str
    type: str
    format: str
    size: str
    offset: str


Times = Dict[str, Dict[Key, float]]  # nanoseconds, by MPI


def table(title: str, header: list[str], rows: Iterable[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return f"## {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def sizes_of(times: Times, call: str) -> list[str]:
    return list(dict.fromkeys(key.size for key in times[OURS] if key.call == call))


def gains(times: Times, rivals: list[str], call: str, size: str, of: str = OURS) -> list[float]:
    """For each op, type and offset: how many times faster than the fastest rival that has it."""
    return [
        min(times[rival][key] for rival in rivals if key in times[rival]) / time
        for key, time in times[of].items()
        if (key.call, key.size) == (call, size) and any(key in times[rival] for rival in rivals)
    ]


def peers_of(times: Times) -> list[str]:
    return [name for name in times if name != OURS]


def kernel_table(labels: dict[str, str], times: Times) -> str:
    groups = [[name] for name in peers_of(times)] + [peers_of(times)]
    return table(
        "MPI_Reduce_local: geometric mean of our gain",
        ["Size", *(labels[name] for name in peers_of(times)), "Fastest in each pair"],
        (
            [
                size,
                *(
                    f"{geometric_mean(gains(times, group, 'reduce_local', size)):.2f}x"
                    for group in groups
                ),
            ]
            for size in sizes_of(times, "reduce_local")
        ),
    )


def collective_table(labels: dict[str, str], times: Times, call: str) -> str:
    def row(size: str) -> list[str]:
        key = next(
            key for key in times[OURS] if key[:3] == (call, "SUM", "MPI_FLOAT") and key.size == size
        )
        return [
            size,
            *(
                (
                    f"{times[name][key] / 1000:.3g}"
                    if times[name][key] < 1e6
                    else f"{times[name][key] / 1000:,.0f}"
                )
                for name in labels
            ),
            *(
                f"{min(gains(times, rivals, call, size)):.2f}x"
                for rivals in ([STOCK], peers_of(times))
            ),
        ]

    return table(
        f"{call} on 2 ranks: microseconds for float SUM, and the least gain of five types",
        ["Size", *labels.values(), "Over stock", "Over the fastest"],
        map(row, sizes_of(times, call)),
    )


def floor_table(kernels: list[Row]) -> str:
    def line(floor: Floor) -> list[str]:
        rows = sorted(filter(floor.covers, kernels), key=floor.ratio)
        worst = rows[0]
        under = sum(round(floor.ratio(row), 2) < floor.least for row in rows)
        return [
            floor.name,
            f"{floor.ratio(rows[len(rows) // 2]):.2f}",
            f"{floor.ratio(worst):.2f} ({worst['op']} {worst['type']}, {worst['size']})",
            f"{under} of {len(rows)} under {floor.least}",
        ]

    return table(
        "Worst cases, as a ratio of speeds",
        ["Kernels", "Median", "Worst", "Rows"],
        (line(floor) for floor in FLOORS if any(map(floor.covers, kernels))),
    )


def layer_table(layers: list[Row]) -> str:
    sizes = list(dict.fromkeys(row["size"] for row in layers))
    cases: dict[tuple[str, str], dict[str, str]] = {}
    for row in layers:
        cases.setdefault((row["case"], row["ranks"]), {})[row["size"]] = f"{float(row['gain']):.2f}"
    return table(
        "Gain over each baseline of mpirun avxplus bench, float SUM",
        ["Case", "Ranks", *sizes],
        ([*case, *(by_size.get(size, "") for size in sizes)] for case, by_size in cases.items()),
    )


def cpu_name() -> str:
    facts = dict(
        re.findall(
            r"^(model name|cpu family|model)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M
        )
    )
    return (
        f"{facts.get('model name')}, family {facts.get('cpu family')}, model {facts.get('model')}"
    )


def write_report(
    labels: dict[str, str], skipped: list[str], times: Times, kernels: list[Row], layers: list[Row]
) -> str:
    heading = "".join(
        f"{line}\n" for line in [f"CPU: {cpu_name()}. Flavor: {kernels[0]['flavor']}.", *skipped]
    )
    return "\n".join(
        [
            heading,
            collective_table(labels, times, "allreduce"),
            collective_table(labels, times, "reduce"),
            kernel_table(labels, times),
            floor_table(kernels),
            layer_table(layers),
        ]
    )
