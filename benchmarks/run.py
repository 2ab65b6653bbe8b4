"""Measure time, peak memory and error beside the fastest peers, each in a process of its own.

Usage: python benchmarks/run.py [SECTION ...] [--eeg eeglab_data.fdt] [--plot growth.png]
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from tables import table

HERE = Path(__file__).parent
PLAIN, RECIPE, AUTO = "KSG(k=3, twin=False)", "FastICA and grouping", 'ISA("auto")'


@cache
def measure(workload, tool, size):
    """Return the first call's seconds, the best later call's, the peak megabytes and the error."""
    command = [sys.executable, HERE / "workloads.py", workload, tool, str(size)]
    return json.loads(subprocess.check_output(command).splitlines()[-1])


def peers(args):
    cases = [
        (
            "Information, 100000 rows",
            "information",
            10**5,
            ["scikit-learn", "ennemi"],
            [PLAIN, "default"],
        ),
        (
            "Conditional information, 100000 rows",
            "conditional",
            10**5,
            ["ennemi"],
            [PLAIN, "default"],
        ),
        ("Conditional test, 1000 rows, 199 permutations", "test", 1000, ["tigramite"], ["default"]),
        ("The seven ordinary problems", "suite", 0, [RECIPE], ["ISA", AUTO]),
        ("8 channels, 100000 rows", "rows", 10**5, [RECIPE], ["ISA"]),
        ("8 channels, a million rows", "rows", 10**6, [RECIPE], ["ISA"]),
        ("64 channels, 20000 rows", "channels", 64, [RECIPE], ["ISA", AUTO]),
        ("128 channels, 20000 rows", "channels", 128, [], ["ISA"]),
    ] + [("ICA, 32-channel EEG", "eeg", args.eeg, ["Picard"], ["ISA"])] * bool(args.eeg)

    def rows():
        for title, workload, size, theirs, ours in cases:
            fastest = min((measure(workload, tool, size)[1] for tool in theirs), default=None)
            for i, tool in enumerate(theirs + ours):
                cold, warm, peak, error = measure(workload, tool, size)
                ratio = f"{fastest / warm:.2f}" if fastest else ""
                figures = f"{cold:.2f}", f"{warm:.3f}", ratio, f"{peak:.0f}"
                name = f"**{tool}**" if tool in ours else tool
                yield "" if i else title, name, *figures, "" if error is None else f"{error:.4f}"

    table(["Work", "Tool", "Cold, s", "Warm, s", "Speed-up", "Peak, MB", "Error"], rows())


def growth(args):
    lengths = [10**3, 10**4, 10**5, 10**6]
    panels = [
        ("Information", "information", "rows", lengths, ["scikit-learn", PLAIN, "default"], 1),
        ("Separating 8 channels", "rows", "rows", lengths, [RECIPE, "ISA"], 1),
        ("Separating 8 channels", "rows", "rows", lengths, [RECIPE, "ISA"], 3),
        ("Separating 20000 rows", "channels", "channels", [8, 16, 32, 64], [RECIPE, "ISA"], 1),
    ]
    figure, axes = plt.subplots(2, 2, figsize=(9, 6.5), layout="constrained")
    for ax, (title, workload, label, sizes, tools, column) in zip(axes.flat, panels, strict=True):
        for tool in tools:
            values = [measure(workload, tool, size)[column] for size in sizes]
            ax.loglog(sizes, values, "o-", label=tool, color="grey" if tool == tools[0] else None)
        ax.set(title=title, xlabel=label, ylabel="seconds, warm" if column == 1 else "Amari index")
        ax.set_xticks(sizes, map(str, sizes))
        ax.set_xticks([], minor=True)
        ax.legend()
    args.plot.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(args.plot, dpi=90)


def startup(args):
    def seconds(*arguments):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "isa", *arguments], check=True, capture_output=True)
        return time.perf_counter() - start

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "pairs.csv")
        np.savetxt(
            path, np.random.default_rng(0).random((500, 2)), "%f", ",", header="a,b", comments=""
        )
        commands = {
            "`isa --help`": ["--help"],
            "`isa estimate`, 500 rows": ["estimate", "mutual-information", path, "-xa", "-yb"],
        }
        rows = [[k, min(seconds(*command) for _ in range(4))] for k, command in commands.items()]
    table(["Command", "Seconds"], rows)


def neighbours(args):
    subprocess.run([sys.executable, HERE / "neighbours.py"], check=True)


if __name__ == "__main__":
    sections = {section.__name__: section for section in (peers, growth, startup, neighbours)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(sections)}")
    parser.add_argument("--eeg", help="EEGLAB's sample recording, 32 channels of float32")
    parser.add_argument("--plot", type=Path, default=Path("figures/growth.png"))
    args = parser.parse_args()
    for name in args.sections or sections:
        sections[name](args)
