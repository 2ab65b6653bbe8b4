"""Measure `JointISA` beside IVA-G and IVA-L-SOS, in Markdown. Usage: python benchmarks/joint.py"""

import time
import warnings

import numpy as np
from independent_vector_analysis import iva_g, iva_l_sos
from tables import table

from isa import JointISA, metrics

N, N_SOURCES = 2000, 4


def subjects(rng):
    """One sparse map, which each of 6 subjects has with noise of its own."""
    shared = rng.gamma(0.4, size=(N, 1))
    return shared + rng.normal(size=(N, 6)) * rng.uniform(0.3, 1.2, 6)


def chain(rng):
    """Gaussian, each set following the last."""
    return np.cumsum(rng.normal(size=(N, 3)) * rng.uniform(0.3, 2, 3), axis=1)


def loudness(rng):
    """Uncorrelated, under one scale."""
    return rng.normal(size=(N, 3)) * rng.lognormal(0, 0.6, (N, 1))


def responses(rng):
    """One stimulus, through a saturating and a U-shaped response."""
    stimulus = rng.normal(size=N)
    return rng.normal(np.c_[stimulus, np.tanh(2 * stimulus), abs(stimulus)], 0.25)


def rotating(rng):
    """Complex: a phase and its double."""
    phase = np.exp(2j * np.pi * rng.random((N, 1)))
    return phase ** [1, 2] + rng.normal(0, 0.2, (N, 2, 2)) @ [1, 1j]


def fading(rng):
    """Complex, circular and correlated, under one scale."""
    white = rng.normal(size=(N, 3, 2)) @ [1, 1j]
    return white @ (rng.normal(size=(3, 3, 2)) @ [1, 1j]) * rng.rayleigh(size=(N, 1))


def error(products):
    """Amari's index of the summed magnitudes, which is small only if the sets' orders agree."""
    total = sum(abs(p) / np.linalg.norm(p, axis=1, keepdims=True) for p in products)
    return metrics.amari_index(total, 1)


def peer(method):
    def separate(x):
        np.random.seed(0)  # noqa: NPY002
        return np.moveaxis(method(x.T.copy())[0], -1, 0)

    return separate


TOOLS = {
    "JointISA": lambda x: np.array(JointISA().fit(list(x)).components_),
    "IVA-G": peer(iva_g),
    "IVA-L-SOS": peer(iva_l_sos),
}


def row(family, seconds):
    errors = {name: [] for name in TOOLS}
    for rng in map(np.random.default_rng, range(3)):
        s = np.array([family(rng) for _ in range(N_SOURCES)]).T
        s = (s - s.mean(axis=1, keepdims=True)) / s.std(axis=1, keepdims=True)
        mixing = rng.normal(size=(len(s), N_SOURCES, N_SOURCES, 2)) @ [1, 1j]
        mixing = mixing if np.iscomplexobj(s) else mixing.real
        for name, tool in TOOLS.items():
            if name == "IVA-L-SOS" and np.iscomplexobj(s):
                continue  # It takes only real data.
            start = time.process_time()
            errors[name].append(error(tool(s @ mixing.mT) @ mixing))
            seconds[name].append(time.process_time() - start)
    return family.__doc__[:-1], *(f"{np.median(e):.4f}" if e else "" for e in errors.values())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    seconds = {name: [] for name in TOOLS}
    families = subjects, chain, loudness, responses, rotating, fading
    table(["Links", *TOOLS], (row(family, seconds) for family in families))
    table(list(TOOLS), [[f"{np.median(s):.1f} s" for s in seconds.values()]])
