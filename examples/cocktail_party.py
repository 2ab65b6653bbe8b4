"""Can four microphones tell three talkers apart, when a wall's echo makes one of them two signals?

The talker and the echo rise and fall together, so they are not independent. They come back as one
2-D subspace. The voices are synthetic; `isa separate` does the same for real recordings.
"""

import argparse
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import soundfile
from scipy import signal

import isa

RATE = 8000


def talker(pitch, seconds, rng):
    """Syllables of a buzz through two vowel resonances, with pauses between them."""
    syllables = []
    while sum(map(len, syllables)) < seconds * RATE:
        n = int(rng.uniform(0.1, 0.3) * RATE)
        phase = np.cumsum(np.linspace(*pitch * rng.uniform(0.85, 1.2, 2), n)) / RATE
        buzz = signal.sawtooth(2 * np.pi * phase) + 0.2 * rng.normal(size=n)
        formants = rng.uniform([300, 1000], [800, 2400])
        vowel = sum(signal.lfilter(*signal.iirpeak(f, 5, RATE), buzz) for f in formants)
        syllables += [vowel * np.hanning(n), np.zeros(int(rng.exponential(0.08) * RATE))]
    voice = np.concatenate(syllables)[: seconds * RATE]
    return voice / voice.std() + 0.02 * rng.normal(size=len(voice))


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="use a shorter recording")
parser.add_argument("--out", type=Path, default=Path("figures"))
args = parser.parse_args()
args.out.mkdir(parents=True, exist_ok=True)

rng = np.random.default_rng(0)
low, middle, high = (talker(pitch, 4 if args.quick else 6, rng) for pitch in (110, 160, 230))
echo = np.roll(low, RATE // 200)
party = isa.datasets.mix([np.c_[low, echo], middle[:, None], high[:, None]], random_state=0)

model = isa.ISA(subspace_dims=(2, 1, 1)).fit(party.X)
error = isa.metrics.amari_index(
    model.components_ @ party.mixing, model.subspace_dims_, party.subspace_dims
)
print(f"Subspace sizes {model.subspace_dims_}, Amari index {error:.4f}")

# What the first microphone would have heard of each talker alone.
heard = np.column_stack([model.project(party.X, [talker])[:, 0] for talker in range(3)])
tracks = {"microphone": party.X[:, 0]} | {f"talker-{i}": track for i, track in enumerate(heard.T)}
for name, track in tracks.items():
    soundfile.write(args.out / f"cocktail-{name}.wav", 0.9 * track / np.abs(track).max(), RATE)

figure, axes = plt.subplots(3, figsize=(9, 7), sharex=True, layout="constrained")
stages = {
    "Talkers": (party.sources, party.subspace_dims, ["low", "its echo", "middle", "high"]),
    "Microphones": (party.X, 4, ["1", "2", "3", "4"]),
    "Separated": (model.transform(party.X), model.subspace_dims_, None),
}
for ax, (title, (values, dims, names)) in zip(axes, stages.items(), strict=True):
    isa.plot.time_courses(values, dims, rate=RATE, names=names, ax=ax).set_title(title)
    ax.label_outer()
figure.savefig(args.out / "cocktail_party.png", dpi=110)
