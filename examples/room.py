"""Can two microphones in an echoing room pull a talker and a tune apart?

One matrix cannot, because each sound arrives with its own delays. Filters can. Listen to the files,
or run `isa separate` on room-microphones.wav for a report with players. The sounds are synthetic.
"""

import argparse
from pathlib import Path

import numpy as np
import soundfile

import isa

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--quick", action="store_true", help="use a lower sampling rate")
parser.add_argument("--out", type=Path, default=Path("figures"))
args = parser.parse_args()
args.out.mkdir(parents=True, exist_ok=True)

room = isa.datasets.room(rate=4000 if args.quick else 16_000)
model = isa.ConvolutiveISA(rate=room.rate).fit(room.X)
heard = model.transform(room.X)
print(f"Frames of {model.frame_length_ / room.rate:.2f} s. {model.verdict_}")

soundfile.write(args.out / "room-microphones.wav", room.X, room.rate)
for name, truth in zip(("talker", "tune"), room.images[:, :, 0], strict=True):
    found = min(heard.T, key=lambda source, truth=truth: np.var(source - truth))
    before, after = (10 * np.log10(truth.var() / np.var(y - truth)) for y in (room.X[:, 0], found))
    print(f"The {name} was {before:.0f} dB above everything else, and is now {after:.0f} dB.")
    soundfile.write(args.out / f"room-{name}.wav", found, room.rate)
