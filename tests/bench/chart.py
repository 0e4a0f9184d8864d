"""Draws docs/images/speed.svg from the table of training steps in docs/performance.md. It needs matplotlib."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parents[2] / "docs"
TICKS = [1, 1.5, 2, 3, 5, 10, 20]


def read_table() -> dict[str, list[float]]:
    """Each workload's target, and its speed on one thread and on two."""
    section = (DOCS / "performance.md").read_text(encoding="utf-8").split("## A training step")[1].split("\n## ")[0]
    rows = re.findall(r"^\| `(\w+)` \|(.*)", section, re.MULTILINE)
    return {name: [float(speed) for speed in re.findall(r"([\d.]+)x", cells)] for name, cells in rows}


def main() -> None:
    table = read_table()
    targets, one, two = zip(*table.values(), strict=True)
    places = range(len(table))
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "speed", "font.family": "sans-serif"})
    figure, axes = plt.subplots(figsize=(8, 5.5), layout="constrained")
    for speeds, shift, colour, label in ((one, -0.2, "#1f5fa8", "one thread"), (two, 0.2, "#8fbce6", "two threads")):
        widths = [speed - 1 for speed in speeds]
        axes.barh([place + shift for place in places], widths, 0.4, left=1, color=colour, label=label)
    axes.scatter(targets, places, 330, "#c2410c", marker="|", linewidths=2, label="target", zorder=3)
    axes.set_xscale("log")
    axes.minorticks_off()
    axes.set_xticks(TICKS, [f"{tick}x" for tick in TICKS])
    axes.set_yticks(places, list(table))
    axes.set(xlim=(0.95, TICKS[-1]), ylim=(len(table) - 0.4, -0.6))
    axes.set_xlabel("a training step, as times the speed of the fastest of PyTorch and JAX")
    axes.grid(axis="x", color="#dddddd")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right")
    figure.savefig(DOCS / "images/speed.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
