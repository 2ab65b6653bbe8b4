"""Measure `ISA` on wide data, beside FastICA, in Markdown.

Usage: python benchmarks/wide.py [planted] [unseen]. `unseen` needs huggingface_hub and safetensors.
"""

import resource
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
from problems import error
from sklearn.datasets import load_sample_images
from sklearn.decomposition import PCA, FastICA
from sklearn.feature_extraction.image import extract_patches_2d
from tables import table

import estimators as est
from isa import ISA, datasets

MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def timed(model, X):
    start = time.perf_counter()
    return model.fit(X), time.perf_counter() - start


def planted_row(width, n):
    rng, sizes = np.random.default_rng(width), [1, 2, 3, 4, 6] * (width // 16)
    data = datasets.mix([rng.normal(size=(n, d)) * rng.lognormal(0, 0.6, (n, 1)) for d in sizes])
    data = replace(data, sources=None)  # A user has only the mixture in memory.
    model, ours = timed(ISA(), data.X)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    _, theirs = timed(FastICA(random_state=0), data.X)
    exact = "yes" if sorted(model.subspace_dims_) == sorted(sizes) else "no"
    index = error(model.components_, data, model.subspace_dims_)
    costs = f"{ours:.0f}", f"{ours / theirs:.1f}", f"{peak:.1f}"
    return f"{width} by {n}", exact, f"{index:.4f}", *costs


def planted():
    """Blocks of 1 to 6 Gaussian coordinates under one log-normal scale, with unknown sizes."""
    heading = ["Columns and rows", "Exact sizes", "Amari index", "Seconds", "Over FastICA's"]
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:  # so that each has its own peak
        rows = pool.map(planted_row, (64, 256, 768), (20_000, 30_000, 50_000))
        table([*heading, "Peak, GB"], rows)


def patches():
    images = [image.mean(axis=2) for image in load_sample_images().images]
    cut = [
        extract_patches_2d(image, (12, 12), max_patches=15_000, random_state=1) for image in images
    ]
    X = np.vstack(cut).reshape(-1, 144)
    X -= X.mean(axis=1, keepdims=True)
    return X / (X.std(axis=1, keepdims=True) + 0.1 * X.std(axis=1).mean())


def words():
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    tokens = Path(hf_hub_download(MODEL, "vocab.txt")).read_text("utf-8").splitlines()
    weights = load_file(hf_hub_download(MODEL, "model.safetensors"))
    X = weights["embeddings.word_embeddings.weight"][[token.isalpha() for token in tokens]]
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def gain(demixing, size, seen, unseen):
    """Nats a row by which a Gaussian mixture for each block beats one Gaussian, on unseen rows."""
    total = np.linalg.slogdet(demixing)[1] + np.sum(unseen**2 + np.log(2 * np.pi)) / 2 / len(unseen)
    for block in np.split(demixing, len(demixing) // size):
        density = est.GMM().init(seen @ block.T)
        total -= est.GMM().value_and_gradient(density, unseen @ block.T)[0]
    return total


def unseen():
    def row(name, X, width):
        seen, new = np.split(np.random.default_rng(0).permutation(X), [3 * len(X) // 4])
        pca = PCA(width, whiten=True, random_state=0).fit(seen)
        seen, new = (pca.transform(rows).astype(float) for rows in (seen, new))
        axes = FastICA(whiten=False, random_state=0).fit(seen).components_
        fits = [(ISA(size).fit(seen).components_, size) for size in (1, 4)]
        return name, *(f"{gain(*fit, seen, new):.1f}" for fit in ((axes, 1), *fits))

    cases = [("Patches of photographs, 96 components", patches, 96), ("Words, 128", words, 128)]
    heading = ["Data", "FastICA", "`ISA(1)`", "`ISA(4)`"]
    table(heading, (row(name, load(), width) for name, load, width in cases))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sections = {section.__name__: section for section in (planted, unseen)}
    for name in sys.argv[1:] or sections:
        sections[name]()
