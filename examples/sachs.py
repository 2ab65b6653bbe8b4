"""Does the PC algorithm find more of a signalling network with our test than with Fisher's z?

Pass the protein measurements of Sachs et al. (2005) and their reference graph, as the files
sachs.2005.continuous.txt and sachs.2005.ground.truth.graph.txt of the repository
cmu-phil/example-causal-datasets. The first 853 cells, the observational ones, are used. Without
the files, a small network with curved links is simulated. Needs causal-learn.
"""

import argparse
import re
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from causallearn.search.ConstraintBased.PC import pc

from isa.adapters import causallearn


def simulate(n):
    a, *noise = np.random.default_rng(0).normal(size=(5, n))
    b, c = np.cos(2 * a) + noise[0] / 2, np.abs(a) + noise[1] / 2
    d = c + noise[2] / 2
    cells = pd.DataFrame({"a": a, "b": b, "c": c, "d": d, "e": noise[3]})
    return np.exp(cells / 2), {frozenset(edge) for edge in ("ab", "ac", "cd")}


def read(measurements, graph):
    edges = re.findall(r"(\w+) --> (\w+)", graph.read_text())
    return pd.read_csv(measurements, sep="\t", nrows=853), set(map(frozenset, edges))


def skeleton(cells, test, **options):
    found = pc(cells.to_numpy(), 0.05, test, show_progress=False, **options).G.graph
    return {frozenset(cells.columns[pair]) for pair in np.argwhere(found)}


def draw(ax, names, found, truth):
    places = dict(zip(names, np.exp(2j * np.pi * np.arange(len(names)) / len(names)), strict=True))
    for label, edges, style in (
        ("right", found & truth, "C0-"),
        ("extra", found - truth, "C3-"),
        ("missed", truth - found, "k:"),
    ):
        ends = np.array([[places[name] for name in edge] for edge in edges]).T
        ax.plot(ends.real, ends.imag, style, linewidth=0.8 if label == "missed" else 2)
        ax.plot([], [], style, label=f"{len(edges)} {label}")
    for name, place in places.items():
        ax.text(place.real, place.imag, name, ha="center", va="center", backgroundcolor="white")
    ax.set(xlim=(-1.2, 1.2), ylim=(-1.4, 1.2))
    ax.legend(ncols=3, loc="lower center", frameon=False, columnspacing=1)
    ax.axis("off")


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("files", nargs="*", type=Path, help="the measurements, then the graph")
parser.add_argument("--quick", action="store_true", help="use fewer permutations")
parser.add_argument("--out", type=Path, default=Path("figures"))
args = parser.parse_args()
if len(args.files) not in (0, 2):
    parser.error("pass both the measurements and the graph, or neither")
args.out.mkdir(parents=True, exist_ok=True)

if not args.files:
    print("No files given: simulating a network.")
cells, truth = read(*args.files) if args.files else simulate(400)
options = {"n_permutations": 99 if args.quick else 499, "surrogates": "permute"}
skeletons = {
    "Fisher's z": skeleton(cells, "fisherz"),
    "Fisher's z on logs": skeleton(np.log(cells), "fisherz"),
    "independence_test": skeleton(cells, causallearn.register(), **options),
}

figure, axes = plt.subplots(1, 3, figsize=(12, 4.4), layout="constrained")
for ax, (name, found) in zip(axes, skeletons.items(), strict=True):
    print(f"{name}: {len(found & truth)} of {len(truth)} edges, and {len(found - truth)} extra")
    draw(ax, cells.columns, found, truth)
    ax.set_title(name)
figure.savefig(args.out / "sachs.png", dpi=110)
