"""Usage: short_calls.py FILE.csv PLOT.svg|PLOT.png

Prints and plots the shortest Allreduce of what `speed` measured, over the number of nodes."""
import statistics
import sys

from matplotlib.figure import Figure

from summary import COLOURS, SIDES, Results, size_name

RANGES = ((10, 16), (17, 32))


def times_by_nodes(results, side):
    """In milliseconds, for the shapes with one rank a node."""
    return {int(row["nodes"]): 1e3 * float(row["seconds"]) for key, row in results.rows.items()
            if key[0].endswith("x1") and key[1:] == ("Allreduce", results.sizes[0], side)}


def print_ratios(times):
    ratios = {nodes: ours / min(times["stock"][nodes], times["han"][nodes])
              for nodes, ours in times["avxplus"].items()}
    for least, most in RANGES:
        within = [ratio for nodes, ratio in ratios.items() if least <= nodes <= most]
        if within:
            print(f"{least} to {most} nodes: our time over the faster of stock and han has "
                  f"a median of {statistics.median(within):.2f}, "
                  f"and goes from {min(within):.2f} to {max(within):.2f}")


def plot(results, times, path):
    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes = figure.subplots()
    for side, colour in zip(SIDES, COLOURS):
        axes.plot(*zip(*sorted(times[side].items())), marker=".", color=colour, label=side)
    axes.set(xlabel="nodes, with one rank each", ylabel="milliseconds", ylim=(0, None),
             title=f"Allreduce of {size_name(results.sizes[0])}")
    axes.legend()
    figure.suptitle(results.network)
    figure.savefig(path)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    results = Results(sys.argv[1])
    times = {side: times_by_nodes(results, side) for side in SIDES}
    print_ratios(times)
    plot(results, times, sys.argv[2])
