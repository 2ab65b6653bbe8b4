"""Tasks that were written after the default estimator, and never used to adjust it.

A task maps a generator to x, y, a condition or None, and the true Shannon information. Those on
real tables draw a target from a known law at each real row, so that their truth is known too.
"""

import numpy as np
from scipy import stats
from scipy.special import digamma, logsumexp, softmax
from sklearn import datasets

N = 1500


def gaussian_pairs(rng, dim, r):
    x, noise = rng.normal(size=(2, N, dim))
    return x, r * x + np.sqrt(1 - r**2) * noise, -dim / 2 * np.log(1 - r**2)


def standard(values):
    return (values - values.mean(axis=0)) / (values.std(axis=0) + 1e-9)


def label_information(probabilities):
    return stats.entropy(probabilities.mean(axis=0)) - stats.entropy(probabilities, axis=1).mean()


def draw_labels(probabilities, rng):
    return (probabilities.cumsum(axis=1) < rng.random((len(probabilities), 1))).sum(axis=1)


def bundled(load):
    return lambda rng: load().data


def patches(rng):
    """Squares of 5 by 5 pixels from scikit-learn's photograph, no two of which overlap."""
    grey = datasets.load_sample_image("china.jpg")[:425].mean(axis=2)
    return rng.permutation(grey.reshape(85, 5, 128, 5).swapaxes(1, 2).reshape(-1, 25))[:N]


def smooth_scores(table, n_scores, rng):
    """Functions of all the columns, each a sum of three random ridges."""
    inputs = standard(stats.rankdata(table, axis=0))
    ridges = standard(inputs @ rng.normal(size=(table.shape[1], 3 * n_scores)))
    bent = np.abs(ridges + rng.normal(size=3 * n_scores)) * rng.choice([-1, 1], 3 * n_scores)
    return standard(bent.reshape(len(table), n_scores, 3).sum(axis=2))


def with_label(rows):
    def draw(rng):
        table = rows(rng)
        probabilities = softmax(2.5 * smooth_scores(table, 4, rng), axis=1)
        return table, draw_labels(probabilities, rng), None, label_information(probabilities)

    return draw


def with_measurement(rows, noise=0.4):
    def draw(rng):
        table = rows(rng)
        signal = smooth_scores(table, 1, rng)[:, 0]
        grid = np.linspace(signal.min() - 3, signal.max() + 3, 2000)
        density = stats.norm.pdf(grid[:, None], signal, noise).mean(axis=1)
        entropy = stats.entropy(density) + np.log(grid[1] - grid[0])
        y = signal + rng.normal(0, noise, len(signal))
        return table, y, None, entropy - stats.norm(0, noise).entropy()

    return draw


def as_condition(rows, r):
    def draw(rng):
        table = rows(rng)
        effect = smooth_scores(table, 1, rng)
        a, b, truth = gaussian_pairs(rng, 1, r)
        return effect + a[: len(table)], effect + b[: len(table)], table, truth

    return draw


def genotypes(rng):
    """Forty loci with 0, 1 or 2 copies of an allele, in three populations."""
    frequencies = np.clip(rng.uniform(0.2, 0.8, 40) + rng.normal(0, 0.1, (3, 40)), 0.02, 0.98)
    population = rng.integers(3, size=50_000)
    copies = rng.binomial(2, frequencies[population])
    fit = copies @ np.log(frequencies.T) + (2 - copies) @ np.log(1 - frequencies.T)
    return copies[:N], population[:N], None, label_information(softmax(fit, axis=1))


def word_counts(rng):
    """Documents of 25 words, out of 300, on one of five topics."""
    topics = rng.dirichlet(np.full(300, 2.0), 5)
    topic = rng.integers(5, size=20_000)
    counts = rng.multinomial(25, topics[topic])
    return counts[:N], topic[:N], None, label_information(softmax(counts @ np.log(topics.T), 1))


def compositions(rng):
    """Shares of eight parts, from one of four Dirichlet laws."""
    shapes = rng.uniform(0.3, 3, (4, 8))
    kind = rng.integers(4, size=50_000)
    shares = rng.gamma(shapes[kind])
    shares /= shares.sum(axis=1, keepdims=True)
    fit = np.array([stats.dirichlet.logpdf(shares.T, shape) for shape in shapes]).T
    return shares[:N], kind[:N], None, label_information(softmax(fit, axis=1))


def lifetimes(rng):
    """Eight exponential lifetimes that share a gamma frailty, four against four."""

    def entropy(d, shape=1.5):  # of a multivariate Lomax law
        steps = shape + np.arange(d)
        return (shape + d) * (digamma(shape + d) - digamma(shape)) - np.log(steps).sum()

    times = rng.exponential(size=(N, 8)) / rng.gamma(1.5, size=(N, 1))
    return times[:, :4], times[:, 4:], None, 2 * entropy(4) - entropy(8)


def spectra(rng):
    """Two spectra of 60 channels, each with two peaks whose positions are correlated."""
    *positions, truth = gaussian_pairs(rng, 2, 0.85)
    axis = np.linspace(-9, 9, 60)
    x, y = (
        np.exp(-((axis - np.add(p, [-4, 4])[..., None]) ** 2) / 2).sum(axis=1) for p in positions
    )
    return x, y, None, truth


def phases(rng):
    """Three pairs of locked phases, each seen as a cosine and a sine."""
    first = rng.uniform(0, 2 * np.pi, (N, 3))
    second = first + rng.vonmises(0, 3, (N, 3))
    x, y = (np.hstack([np.cos(v), np.sin(v)]) for v in (first, second))
    return x, y, None, 3 * (np.log(2 * np.pi) - stats.vonmises(3).entropy())


def cascade(rng):
    """Five columns, each shifted and scaled by the one before, and then all mixed."""

    def bend(v):
        for j in range(1, 5):
            v[:, j] = v[:, j] * np.exp(0.4 * np.tanh(v[:, j - 1])) + np.abs(v[:, j - 1])
        return v @ rng.normal(size=(5, 5))

    x, y, truth = gaussian_pairs(rng, 5, 0.65)
    return bend(x), bend(y), None, truth


def regimes(rng):
    """Four pairs whose correlations all change sign together, at random."""
    x, y, _ = gaussian_pairs(rng, 4, 0.75)
    many = np.tile(gaussian_pairs(rng, 4, 0.75)[0], (40, 1))
    partners = 0.75 * many + np.sqrt(1 - 0.75**2) * rng.normal(size=many.shape)
    given_x = [stats.norm.logpdf(partners, s * many, np.sqrt(1 - 0.75**2)) for s in (0.75, -0.75)]
    ratio = logsumexp(np.sum(given_x, axis=2), axis=0, b=0.5) - stats.norm.logpdf(partners).sum(1)
    return x, y * rng.choice([-1, 1], (N, 1)), None, ratio.mean()


def parity(rng):
    """The parity of four signs, among twelve columns."""
    x = rng.normal(size=(N, 12))
    return x, x[:, :4].prod(axis=1) > 0, None, np.log(2)


def shuffled_digits(rng):
    pixels = datasets.load_digits().data
    return pixels[:, :32], rng.permutation(pixels[:, 32:]), None, 0.0


CANCER, DIGITS = bundled(datasets.load_breast_cancer), bundled(datasets.load_digits)
DIABETES, WINE = bundled(datasets.load_diabetes), bundled(datasets.load_wine)

TASKS = {
    "breast cancer, 569 x 30, and a label": with_label(CANCER),
    "wine, 178 x 13, and a label": with_label(WINE),
    "photograph patches, 1500 x 25, and a label": with_label(patches),
    "digits, 1797 x 64, and a measurement": with_measurement(DIGITS),
    "diabetes, 442 x 10, and a measurement": with_measurement(DIABETES),
    "a pair, given breast cancer": as_condition(CANCER, 0.6),
    "an independent pair, given diabetes": as_condition(DIABETES, 0),
    "halves of different digits": shuffled_digits,
    "genotypes, 40 loci": genotypes,
    "word counts, 300 words": word_counts,
    "compositions, 8 parts": compositions,
    "lifetimes, 4 + 4": lifetimes,
    "spectra, 60 + 60": spectra,
    "phases, 6 + 6": phases,
    "cascade, 5 + 5": cascade,
    "regimes, 4 + 4": regimes,
    "parity of 4 among 12": parity,
}
