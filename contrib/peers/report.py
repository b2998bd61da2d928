"""Turns the times into Markdown tables."""

from __future__ import annotations

import re
from pathlib import Path
from statistics import geometric_mean, median
from typing import Dict, Iterable, NamedTuple

from mpis import NO_WRITE_BACK, OURS, STOCK, VARIANTS

FORMS = {
    "allreduce": "Allreduce",
    "iallreduce": "Iallreduce and Wait",
    "allreduce_init": "Persistent Allreduce",
    "user_op": "Allreduce, a user's op",
    "scan": "Scan",
    "reduce": "Reduce",
}
MEAN_SIZES = ["8", "1K", "16K", "256K", "4M", "32M"]
LOSS, WIN = 0.95, 1.05  # a gain between these is a tie


class Key(NamedTuple):
    call: str
    op: str
    type: str
    size: str


Times = Dict[str, Dict[Key, float]]  # nanoseconds, by MPI
Row = Dict[str, str]  # of avxplus bench --csv


class Results(NamedTuple):
    labels: dict[str, str]
    notes: list[str]
    times: Times
    kernels: list[Row]
    layers: list[Row]


def table(title: str, header: list[str], rows: Iterable[list[str]]) -> str:
    """Empty if there are no rows."""
    lines = [header, ["---"] * len(header), *rows]
    text = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    return f"## {title}\n\n{text}" if len(lines) > 2 else ""


def sizes_of(times: Times, call: str) -> list[str]:
    return list(dict.fromkeys(key.size for key in times[OURS] if key.call == call))


def gains(times: Times, rivals: list[str], call: str, size: str, of: str = OURS) -> list[float]:
    """For each op and type: how many times faster than the fastest rival that has it."""
    return [
        min(times[rival][key] for rival in rivals if key in times[rival]) / time
        for key, time in times[of].items()
        if (key.call, key.size) == (call, size) and any(key in times[rival] for rival in rivals)
    ]


def mean_gain(times: Times, rivals: list[str], call: str, sizes: list[str], of: str = OURS) -> str:
    every_gain = (gain for size in sizes for gain in gains(times, rivals, call, size, of))
    return f"{geometric_mean(every_gain):.2f}x"


def peers_of(times: Times) -> list[str]:
    return [name for name in times if name not in (OURS, *VARIANTS)]


def microseconds(nanoseconds: float) -> str:
    return f"{nanoseconds / 1000:.3g}" if nanoseconds < 999_500 else f"{nanoseconds / 1000:,.0f}"


def form_table(times: Times) -> str:
    sizes, peers = sizes_of(times, "allreduce"), peers_of(times)
    rows = [(form, call, OURS) for call, form in FORMS.items()]
    rows.insert(1, ("The same without write-back", "allreduce", NO_WRITE_BACK))
    return table(
        "Double SUM on 2 ranks: gain over the fastest peer at each size; "
        f"the means are over {', '.join(MEAN_SIZES)}",
        ["Form", *sizes, "Mean", "Mean over stock"],
        (
            [
                form,
                *(mean_gain(times, peers, call, [size], of) for size in sizes),
                *(mean_gain(times, rivals, call, MEAN_SIZES, of) for rivals in (peers, [STOCK])),
            ]
            for form, call, of in rows
        ),
    )


def time_table(labels: dict[str, str], times: Times, call: str) -> str:
    keys = [key for key in times[OURS] if key.call == call]
    return table(
        f"{FORMS[call]}: microseconds",
        ["MPI", *(key.size for key in keys)],
        ([labels[mpi], *(microseconds(times[mpi][key]) for key in keys)] for mpi in labels),
    )


def kernel_table(labels: dict[str, str], times: Times) -> str:
    sizes, peers = sizes_of(times, "reduce_local"), peers_of(times)
    groups = {labels[name]: [name] for name in peers} | {"The fastest in each pair": peers}
    return table(
        "MPI_Reduce_local: geometric mean of our gain",
        ["Over", *sizes],
        (
            [label, *(mean_gain(times, group, "reduce_local", [size]) for size in sizes)]
            for label, group in groups.items()
            if sizes
        ),
    )


def collective_losses(labels: dict[str, str], times: Times) -> str:
    def fastest(key: Key) -> str:
        return min(peers_of(times), key=lambda name: times[name][key])

    def gain(key: Key) -> float:
        return times[fastest(key)][key] / times[OURS][key]

    def line(call: str, keys: list[Key]) -> list[str]:
        worst = min(keys, key=gain)
        return [
            FORMS[call],
            ", ".join(key.size for key in keys if gain(key) >= LOSS),
            ", ".join(key.size for key in keys if gain(key) < LOSS),
            f"{gain(worst):.2f}x ({worst.size}, {labels[fastest(worst)]})",
        ]

    behind = {call: [k for k in times[OURS] if k.call == call and gain(k) < WIN] for call in FORMS}
    return table(
        "Where we tie or lose: collectives against the fastest peer",
        ["Form", "Ties", "Losses", "Worst"],
        (line(call, keys) for call, keys in behind.items() if keys),
    )


def family_of(row: Row) -> str:
    if "long_double" in row["format"]:
        return "long double"
    if "f128" in row["format"]:
        return "binary128"
    if row["op"] in ("MAXLOC", "MINLOC"):
        return "MAXLOC and MINLOC"
    if "complex" in row["format"]:
        return "Complex SUM and PROD"
    if re.fullmatch(r"f\d+", row["format"]):
        return "Float MAX and MIN" if row["op"] in ("MAX", "MIN") else "Float SUM and PROD"
    return "Integers and logicals"


def kernel_losses(kernels: list[Row]) -> str:
    families: dict[str, list[Row]] = {}
    for row in sorted(kernels, key=lambda row: float(row["gain"])):
        families.setdefault(family_of(row), []).append(row)

    def line(family: str, rows: list[Row]) -> list[str]:
        ratios, worst = [float(row["gain"]) for row in rows], rows[0]
        return [
            family,
            str(len(rows)),
            str(sum(LOSS <= ratio < WIN for ratio in ratios)),
            str(sum(ratio < LOSS for ratio in ratios)),
            f"{median(ratios):.2f}x",
            f"{ratios[0]:.2f}x ({worst['op']} {worst['type']}, {worst['size']})",
        ]

    return table(
        "Where we tie or lose: kernels against stock",
        ["Kernels", "Rows", "Ties", "Losses", "Median", "Worst"],
        (line(family, rows) for family, rows in families.items()),
    )


def case_tables(layers: list[Row], sizes: list[str]) -> list[str]:
    cases: dict[str, list[Row]] = {}
    for row in layers:
        cases.setdefault(row["case"], []).append(row)
    swept = {name: rows for name, rows in cases.items() if [r["size"] for r in rows] == sizes}
    return [
        table(
            "avxplus bench and test/bench on 2 ranks: gain over each case's baseline, on floats",
            ["Case", *sizes],
            (
                [f"`{name}`", *(f"{float(row['gain']):.2f}x" for row in rows)]
                for name, rows in swept.items()
            ),
        ),
        table(
            "test/bench on 2 ranks: cases of their own size, in microseconds",
            ["Case", "Size", "Baseline", "avxplus", "Gain"],
            (
                [
                    f"`{row['case']}`",
                    row["size"],
                    *(microseconds(float(row[side])) for side in ("baseline_ns", "avxplus_ns")),
                    f"{float(row['gain']):.2f}x",
                ]
                for row in layers
                if row["case"] not in swept
            ),
        ),
    ]


def cpu_name() -> str:
    facts = dict(
        re.findall(
            r"^(model name|cpu family|model)\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.M
        )
    )
    return (
        f"{facts.get('model name')}, family {facts.get('cpu family')}, model {facts.get('model')}"
    )


def write_report(results: Results) -> str:
    labels, notes, times, kernels, layers = results
    flavor = f" Flavor: {kernels[0]['flavor']}." if kernels else ""
    parts = [
        "".join(f"{line}\n" for line in [f"CPU: {cpu_name()}.{flavor}", *notes]),
        form_table(times),
        collective_losses(labels, times),
        *(time_table(labels, times, call) for call in FORMS),
        *case_tables(layers, sizes_of(times, "allreduce")),
        kernel_table(labels, times),
        kernel_losses(kernels),
    ]
    return "\n".join(filter(None, parts))
