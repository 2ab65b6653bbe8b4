"""Which subspaces of a recording are heartbeat and blinks, and what is left without them?

Give your own EEG or ECG file, or none for a simulated one:

    python examples/heartbeat_and_blinks.py eeg.edf
    python examples/heartbeat_and_blinks.py ecg.txt --rate 250 --drop 1 --remove 0

A subspace that comes in rare bursts is called a heartbeat if they are regular, and a blink if they
last a few tenths of a second. These are rules of thumb: look at the picture, and overrule them with
--remove.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import signal, stats

import isa


def simulate(seconds, rate, rng):
    """Mix a 2-D heartbeat, blinks and three rhythms into six channels."""
    time = np.arange(seconds * rate) / rate

    def bumps(moments, width):
        return np.exp(-0.5 * ((time[:, None] - moments) / width) ** 2).sum(axis=1)

    def rhythm(frequency):
        swell = 1.3 + np.sin(2 * np.pi * rng.uniform(0.2, 0.6) * time + rng.uniform(0, 6))
        return swell * np.sin(2 * np.pi * frequency * time)

    beats = np.cumsum(rng.normal(0.85, 0.015, 2 * seconds))
    heart = np.c_[bumps(beats, 0.015), bumps(beats + 0.02, 0.02) - 0.4 * bumps(beats + 0.25, 0.04)]
    blinks = bumps(np.cumsum(rng.uniform(2, 5, seconds)), 0.09)
    blocks = [12 * heart, 12 * blinks[:, None], *(rhythm(f)[:, None] for f in (6.1, 10.3, 19.7))]
    sources = np.hstack(blocks) + 0.15 * rng.normal(size=(len(time), 6))
    return pd.DataFrame(sources @ rng.normal(size=(6, 6)), columns=list("ABCDEF"))


def diagnose(block, rate):
    """Call a subspace a heartbeat, a blink or neither."""
    if stats.kurtosis(block).max() < 5:
        return ""
    energy = stats.zscore((block**2).sum(axis=1))
    echoes = signal.correlate(energy, energy)[len(energy) - 1 :] / len(energy)
    beats, _ = signal.find_peaks(echoes[round(0.3 * rate) : round(1.5 * rate)], prominence=0.2)
    if len(beats):
        return "heartbeat"
    return "blink" if echoes[round(0.05 * rate)] > 0.4 > echoes[round(0.5 * rate)] else ""


parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
parser.add_argument("file", nargs="?", type=Path, help="any file that `isa separate` reads")
parser.add_argument("--rate", type=float, help="samples a second, if the file does not say")
parser.add_argument("--drop", type=int, nargs="+", default=[], help="columns to omit, from 1")
parser.add_argument("--remove", type=int, nargs="*", help="subspaces to remove, from 0")
parser.add_argument("--quick", action="store_true", help="simulate a shorter recording")
parser.add_argument("--out", type=Path, default=Path("figures"))
args = parser.parse_args()

if args.file:
    recording = isa.read(args.file)
    table = recording.table.drop(columns=recording.table.columns[[i - 1 for i in args.drop]])
    rate = args.rate or recording.rate or parser.error("the file has no rate: pass --rate")
    model = isa.ISA(verbose=True).fit(table)
else:
    print("No file was given, so the recording is simulated.")
    table, rate = simulate(20 if args.quick else 60, 200, np.random.default_rng(0)), 200
    model = isa.ISA(subspace_dims=(2, 1, 1, 1, 1)).fit(table)

sources = model.transform(table)
kinds = [diagnose(sources[:, model.labels_ == i], rate) for i in range(len(model.subspace_dims_))]
found = {number: kind for number, kind in enumerate(kinds) if kind}
removed = list(found) if args.remove is None else args.remove
print(f"Subspace sizes {model.subspace_dims_}. Found {found}. Removing {removed}.")
cleaned = np.asarray(model.remove(table, removed))

args.out.mkdir(parents=True, exist_ok=True)
np.save(args.out / "heartbeat_and_blinks-cleaned.npy", cleaned)
shown = slice(round(10 * rate))
size = (14, 2 + 0.35 * table.shape[1])
figure, (before, middle, after) = plt.subplots(1, 3, figsize=size, layout="constrained")
names = [f"{kinds[label]} {label}" for label in model.labels_]
isa.plot.time_courses(sources[shown], model.subspace_dims_, rate=rate, names=names, ax=middle)
middle.set_title("Subspaces")
for ax, title, values in ((before, "Recorded", table.to_numpy()), (after, "Cleaned", cleaned)):
    isa.plot.time_courses(values[shown], table.shape[1], rate=rate, names=list(table), ax=ax)
    ax.set_title(title)
figure.savefig(args.out / "heartbeat_and_blinks.png", dpi=100)
