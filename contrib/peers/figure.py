"""Draws the README's figure."""

from __future__ import annotations

from itertools import cycle
from pathlib import Path
from statistics import geometric_mean

from matplotlib.figure import Figure

from mpis import OURS, STOCK
from report import Times, gains, sizes_of

PANELS = {
    "allreduce": ("MPI_Allreduce, double SUM, 2 ranks", "bytes"),
    "iallreduce": ("MPI_Iallreduce and MPI_Wait", "bytes"),
    "reduce_local": ("MPI_Reduce_local, every op and type", "elements (e) or bytes"),
}
COLOURS = ["#d55e00", "#555555", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"]


def draw(labels: dict[str, str], times: Times, path: Path) -> None:
    calls = [call for call in PANELS if sizes_of(times, call)]
    figure = Figure(figsize=(4 * len(calls), 4))
    panels = figure.subplots(1, len(calls), sharey=True)
    for axes, call in zip(panels, calls):
        sizes = sizes_of(times, call)
        for (name, label), colour in zip(labels.items(), cycle(COLOURS)):
            speeds = [geometric_mean(gains(times, [STOCK], call, size, of=name)) for size in sizes]
            axes.plot(
                sizes,
                speeds,
                label=label,
                color=colour,
                marker="o",
                markersize=4,
                linewidth=2.5 if name == OURS else 1.2,
            )
        axes.set(title=PANELS[call][0], xlabel=PANELS[call][1])
        axes.grid(axis="y", alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set(ylabel="speed relative to stock", ylim=(0, None))
    entries = panels[0].get_legend_handles_labels()
    figure.legend(*entries, frameon=False, loc="lower center", ncol=len(labels), fontsize="small")
    figure.tight_layout(rect=(0, 0.06, 1, 1))
    figure.savefig(path, dpi=100)
