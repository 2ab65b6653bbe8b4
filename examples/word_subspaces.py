"""What do the independent subspaces of a language model's word embedding mean?

ICA's axes of an embedding are topics. Related topics are large for the same words, so they are not
independent, and ISA puts them into one subspace. This lists the words at the end of each axis.

It downloads the token embedding of sentence-transformers/all-MiniLM-L6-v2 (90 MB, Apache 2.0), for
which it needs `pip install huggingface_hub safetensors`. Or give it a table of your own, with a
column of words and the vectors' columns.
"""

import argparse
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import isa

MODEL = "sentence-transformers/all-MiniLM-L6-v2"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("path", nargs="?", type=Path, help="a file that isa.read takes")
parser.add_argument("--n-components", type=int, default=128)
parser.add_argument("--size", type=int, default=4, help="of each subspace")
parser.add_argument("--out", type=Path, default=Path("figures"))
args = parser.parse_args()
args.out.mkdir(parents=True, exist_ok=True)

if args.path:
    table = isa.read(args.path).table
    words = table.select_dtypes(exclude="number").iloc[:, 0].to_numpy(str)
    vectors = table.select_dtypes("number").to_numpy()
else:
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    tokens = Path(hf_hub_download(MODEL, "vocab.txt")).read_text("utf-8").splitlines()
    weights = load_file(hf_hub_download(MODEL, "model.safetensors"))
    whole = [token.isascii() and token.isalpha() and len(token) > 2 for token in tokens]
    words, vectors = np.array(tokens)[whole], weights["embeddings.word_embeddings.weight"][whole]

# A vector's length follows its word's frequency, and the order of a vocabulary is no time.
vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
model = isa.ISA(args.size, n_components=args.n_components, temporal=False)
with warnings.catch_warnings(action="ignore", category=isa.SeparationWarning):
    sources = model.fit_transform(vectors)  # Topics are never quite independent.
sources *= np.sign(np.mean(sources**3, axis=0))  # A topic's words lie in the long tail.

blocks = np.split(sources, len(model.subspace_dims_), axis=1)
for number, block in enumerate(blocks):
    print(f"Subspace {number}")
    for column in block.T:
        print("   ", ", ".join(words[np.argsort(-column)[:6]]))

figure, axes = plt.subplots(2, 3, figsize=(12, 7.5), layout="constrained")
for number, (ax, block) in enumerate(zip(axes.flat, blocks, strict=False)):
    plane = block[:, :2]
    ax.scatter(*plane.T, s=2, color="grey", linewidths=0, rasterized=True)
    # The furthest word in each direction that any word takes far
    angles = np.linspace(0, 2 * np.pi, 8, endpoint=False)
    reach = plane @ [np.cos(angles), np.sin(angles)]
    for row in set(reach.argmax(axis=0)[reach.max(axis=0) > reach.max() / 2]):
        ax.annotate(words[row], plane[row], fontsize=9, ha="center", parse_math=False)
    ax.set(title=f"Subspace {number}: its first two axes", xticks=[], yticks=[])
    ax.margins(0.12)
figure.savefig(args.out / "word_subspaces.png", dpi=90)
