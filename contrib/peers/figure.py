"""Draws the README's figure."""

from __future__ import annotations

from pathlib import Path
from statistics import geometric_mean

from matplotlib.figure import Figure

from mpis import OURS, STOCK
from report import Times, gains, sizes_of

PANELS = {
    "allreduce": ("MPI_Allreduce, SUM, 2 ranks", "bytes"),
    "reduce_local": ("Kernels: MPI_Reduce_local, every op and type", "elements (e) or bytes"),
}
COLOURS = ["#d55e00", "#555555", "#0072b2", "#009e73", "#cc79a7"]


def draw(labels: dict[str, str], times: Times, path: Path) -> None:
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    panels = figure.subplots(1, 2, width_ratios=[3, 2.2], sharey=True)
    for axes, (call, (title, unit)) in zip(panels, PANELS.items()):
        sizes = sizes_of(times, call)
        for (name, label), colour in zip(labels.items(), COLOURS):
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
        axes.set(title=title, xlabel=unit)
        axes.grid(axis="y", alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    panels[0].set(ylabel="speed relative to stock", ylim=(0, None))
    panels[1].legend(frameon=False, loc="upper left")
    figure.savefig(path, dpi=110)
