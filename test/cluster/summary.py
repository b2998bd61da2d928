"""Usage: summary.py FILE.csv [PLOT.svg|PLOT.png]

Prints the tables of what `speed` measured, and plots the shape with the most nodes."""
import csv
import statistics
import sys

from matplotlib.figure import Figure

SIDES = ("avxplus", "stock", "han")
COLOURS = ("#d55e00", "#555555", "#0072b2")
TABLE_BYTES = 512 << 10


def limit(row):
    """Two delays, and what the busiest port must carry."""
    others = (int(row["nodes"]) - 1) / int(row["nodes"])
    call = row["call"].lower()
    share = 2 * others if "allreduce" in call else others if "scatter" in call else 1
    bits = 8 * share * int(row["bytes_used"])
    return 1e-6 * (2 * float(row["delay_us"]) + bits / float(row["mbits"]))


def size_name(size):
    for shift, unit in (20, "MiB"), (10, "KiB"):
        if size % (1 << shift) == 0:
            return f"{size >> shift} {unit}"
    return f"{size} B"


def print_table(title, head, body):
    print(f"\n{title}\n")
    for cells in (head, ["---"] * len(head), *body):
        print("|", " | ".join(cells), "|")


class Results:
    """A later row replaces an earlier one of the same case."""

    def __init__(self, path):
        with open(path, newline="") as file:
            self.rows = {(row["shape"], row["call"], int(row["bytes"]), row["side"]): row
                         for row in csv.DictReader(file)}
        self.shapes = list(dict.fromkeys(key[0] for key in self.rows))
        self.calls = list(dict.fromkeys(key[1] for key in self.rows))
        self.sizes = sorted({key[2] for key in self.rows})
        networks = {(row["mbits"], row["delay_us"]) for row in self.rows.values()}
        if len(networks) != 1:
            sys.exit(f"{path} must hold the times of one network, not of {len(networks)}")
        mbits, delay = networks.pop()
        self.network = f"Emulated network: {mbits} Mbit/s a port, {float(delay) / 1e3:g} ms delay"

    def seconds(self, *key):
        return float(self.rows[key]["seconds"]) if key in self.rows else None

    def over_limit(self, shape, call):
        keys = [(shape, call, TABLE_BYTES, side) for side in SIDES]
        return " / ".join(f"{self.seconds(*key) / limit(self.rows[key]):.2f}"
                          if key in self.rows else "-" for key in keys)

    def ratio(self, side, *case):
        ours, *hosts = (self.seconds(*case, each) for each in (side, "stock", "han"))
        return ours / min(filter(None, hosts)) if ours and any(hosts) else None

    def print_ratios(self, side):
        ratios = {(shape, call): [self.ratio(side, shape, call, size) for size in self.sizes]
                  for shape in self.shapes for call in self.calls}
        known = [ratio for row in ratios.values() for ratio in row if ratio]
        if not known:
            return
        print_table(f"The time of the side '{side}' over that of the faster of stock and han",
                    ["Shape", "Call", *map(size_name, self.sizes)],
                    [[*case, *(f"{ratio:.2f}" if ratio else "-" for ratio in row)]
                     for case, row in ratios.items()])
        print(f"\nOf {len(known)} cases, the median is {statistics.median(known):.2f}, "
              f"and the worst {max(known):.2f}.")

    def print_tables(self):
        print(f"\n{self.network}. A shape is nodes x ranks on each, or each node's ranks.")
        if TABLE_BYTES in self.sizes:
            sides = " / ".join(SIDES)
            print_table(f"Time over the wire's limit at {size_name(TABLE_BYTES)}: {sides}",
                        ["Shape", *self.calls],
                        [[shape, *(self.over_limit(shape, call) for call in self.calls)]
                         for shape in self.shapes])
        self.print_ratios("avxplus")
        self.print_ratios("tuned")
        print()
        for shape, call in sorted({key[:2] for key, row in self.rows.items()
                                   if key[3] == "avxplus" and "host" in row["paths"]}):
            print(f"On {shape}, avxplus handed calls of {call} to the host.")

    def draw(self, axes, shape, call):
        limits = sorted({(key[2], 1e3 * limit(row)) for key, row in self.rows.items()
                         if key[:2] == (shape, call)})
        axes.plot(*zip(*limits), "k:", label="the wire's limit")
        for side, colour in zip(SIDES, COLOURS):
            points = [(size, 1e3 * seconds) for size in self.sizes
                      if (seconds := self.seconds(shape, call, size, side))]
            axes.plot(*zip(*points), marker=".", color=colour, label=side,
                      zorder=3 if side == "avxplus" else 2)
        axes.set(xscale="log", yscale="log", title=call)
        ticks = [size for size in (8, 1 << 10, 32 << 10, 2 << 20) if size <= self.sizes[-1]]
        axes.set_xticks(ticks, list(map(size_name, ticks)))
        axes.set_xticks([], minor=True)

    def plot(self, path):
        shape = max(reversed(self.rows.values()), key=lambda row: int(row["nodes"]))["shape"]
        calls = list(dict.fromkeys(key[1] for key in self.rows if key[0] == shape))
        figure = Figure(figsize=(3 + 2.5 * len(calls), 3.6), layout="constrained")
        panels, = figure.subplots(1, len(calls), sharey=True, squeeze=False)
        for axes, call in zip(panels, calls):
            self.draw(axes, shape, call)
        panels[0].set_ylabel("milliseconds")
        panels[0].legend()
        figure.suptitle(f"{self.network}; shape {shape}")
        figure.savefig(path)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    results = Results(sys.argv[1])
    results.print_tables()
    if len(sys.argv) == 3:
        results.plot(sys.argv[2])
