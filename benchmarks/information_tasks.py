"""Distributions whose information is known, for measuring the accuracy of estimators.

A task maps a generator and a size to a `Draw`. Its true log density ratio at each row gives the
true information at any alpha. Several follow Czyż et al. (2023), "Beyond normal".
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import stats
from scipy.linalg import expm
from scipy.special import logsumexp, ndtr


@dataclass(frozen=True)
class Draw:
    x: np.ndarray
    y: np.ndarray
    log_ratio: np.ndarray
    z: np.ndarray | None = None


def truth(task, alpha=1.0, n=200_000):
    ratio = task(np.random.default_rng(2023), n).log_ratio
    if alpha == 1:
        return ratio.mean()
    return (logsumexp((alpha - 1) * ratio) - np.log(n)) / (alpha - 1)


def paired(dim, r, n_pairs=None):
    """The correlation matrix in which the first columns of x and y form pairs."""
    cross = np.diag(r * (np.arange(dim) < (dim if n_pairs is None else n_pairs)))
    return np.block([[np.eye(dim), cross], [cross, np.eye(dim)]])


def elliptical(shape, dof=np.inf, shifts=((0.0,),)):
    """A Gaussian or a Student-t, or an even mixture of shifted copies of it."""
    dim = len(shape) // 2
    centres = np.broadcast_to(shifts, (len(shifts), 2 * dim))

    def log_density(points, part):
        law = stats.multivariate_t(shape=shape[part, part], df=dof)
        each = [law.logpdf(points[:, part] - centre[part]) for centre in centres]
        return logsumexp(each, axis=0) - np.log(len(centres))

    def draw(rng, n):
        points = stats.multivariate_t(shape=shape, df=dof).rvs(n, random_state=rng)
        points += rng.choice(centres, n)
        joint, x, y = (log_density(points, slice(*s)) for s in ((None,), (dim,), (dim, None)))
        return Draw(points[:, :dim], points[:, dim:], joint - x - y)

    return draw


def channel(signal, source, noise, dim=1):
    """Independent pairs y = signal(x) + noise."""

    def draw(rng, n):
        x, error = (law.rvs((n, dim), random_state=rng) for law in (source, noise))
        y = signal(x) + error
        clean = signal(source.ppf((np.arange(4000) + 0.5) / 4000))
        knots = np.quantile(y, np.linspace(0, 1, 1500))
        density = np.interp(y, knots, noise.pdf(knots[:, None] - clean).mean(axis=1))
        return Draw(x, y, (noise.logpdf(error) - np.log(density.clip(1e-4))).sum(axis=1))

    return draw


def mapped(task, on_x, on_y=None):
    """Apply one-to-one maps, which leave the information as it was."""

    def draw(rng, n):
        plain = task(rng, n)
        return replace(plain, x=on_x(plain.x), y=(on_y or on_x)(plain.y))

    return draw


def spiral(speed, plane=None):
    """Turn each row by an angle that grows with its squared length, by default in every plane."""

    def turn(v):
        generator = np.zeros((v.shape[1],) * 2)
        if plane is None:
            generator = np.random.default_rng(1).normal(size=generator.shape) / np.sqrt(
                2 * len(v.T)
            )
        else:
            generator[plane] = 1
        rates, axes = np.linalg.eigh(1j * (generator - generator.T))
        phases = np.exp(-1j * speed * np.sum(v**2, axis=1, keepdims=True) * rates)
        return ((v @ axes.conj() * phases) @ axes.T).real

    return turn


def spirals(task, speed):
    return mapped(task, spiral(speed, (0, 1)), spiral(speed, (-2, -1)))


def mix(v):
    return v @ expm(0.5 * np.random.default_rng(2).normal(size=(v.shape[1],) * 2))


def padded(task, n_extra):
    """Add columns of noise to both variables."""

    def draw(rng, n):
        plain, (a, b) = task(rng, n), rng.normal(size=(2, n, n_extra))
        return replace(plain, x=np.c_[plain.x, a], y=np.c_[b, plain.y])

    return draw


def independent(task):
    def draw(rng, n):
        return Draw(task(rng, n).x, task(rng, n).y, np.zeros(n))

    return draw


def driven(task, dim, effect):
    """Add an effect of a Gaussian condition to both variables."""

    def draw(rng, n):
        plain, z = task(rng, n), rng.normal(size=(n, dim))
        return Draw(plain.x + effect(z), plain.y + effect(z), plain.log_ratio, z)

    return draw


def flipping(rng, n):
    plain, z = normal(1, 0.8)(rng, n), rng.normal(size=(n, 1))
    return Draw(plain.x, plain.y * np.sign(z), plain.log_ratio, z)


def table(probabilities):
    """Two discrete variables with the given joint probabilities."""
    p = probabilities / probabilities.sum()

    def draw(rng, n):
        x, y = np.unravel_index(rng.choice(p.size, n, p=p.ravel()), p.shape)
        return Draw(x[:, None], y[:, None], np.log(p[x, y] / p.sum(1)[x] / p.sum(0)[y]))

    return draw


def classes(n_classes, dim, spread):
    """A label, and a Gaussian about that label's centre."""
    centres = np.random.default_rng(3).normal(size=(n_classes, dim)) * spread

    def draw(rng, n):
        label = rng.integers(n_classes, size=n)
        y = centres[label] + rng.normal(size=(n, dim))
        fit = np.array([-np.sum((y - centre) ** 2, axis=1) / 2 for centre in centres])
        ratio = fit[label, np.arange(n)] - logsumexp(fit, axis=0) + np.log(n_classes)
        return Draw(label[:, None], y, ratio)

    return draw


def normal(dim, r, n_pairs=None):
    return elliptical(paired(dim, r, n_pairs))


def student(dim, dof, r=0.0):
    return elliptical(paired(dim, r), dof)


def dense(dim):
    return elliptical(0.5 + 0.5 * np.eye(2 * dim))


def clusters(dim, n_clusters, spread):
    shifts = np.random.default_rng(4).normal(size=(n_clusters, 2 * dim)) * spread
    return elliptical(paired(dim, 0.5), shifts=shifts)


def half_cube(v):
    return v * np.sqrt(np.abs(v))


def wiggly(v):
    return v + 0.4 * np.sin(v) + 0.2 * np.sin(1.7 * v + 1) + 0.03 * np.sin(3.3 * v - 2.5)


def swiss_roll(v):
    angle = 1.5 * np.pi * (1 + 2 * ndtr(v))
    return np.c_[angle * np.cos(angle), angle * np.sin(angle)]


def sine(v):
    return np.sin(3 * v)


def radius(z):
    return np.sum(z**2, axis=1, keepdims=True)


def total(z):
    return np.sum(z, axis=1, keepdims=True)


UNIT, GAUSS = stats.uniform(), stats.norm()
RATINGS = np.exp(-2.0 * np.subtract.outer(range(5), range(5)) ** 2)
NOMINAL = 0.01 + np.eye(20)[np.random.default_rng(5).permutation(20)]

TASKS = {
    "Gaussian, and maps of each column": {
        "r=0.3": normal(1, 0.3),
        "r=0.75, wiggly": mapped(normal(1, 0.75), wiggly),
        "r=0.999": normal(1, 0.999),
        "r=0.999999": normal(1, 0.999999),
        "dense 3+3": dense(3),
        "dense 25+25": dense(25),
        "sparse 5+5, normal CDF": mapped(normal(5, 0.8, 2), ndtr),
        "sparse 25+25, half-cube": mapped(normal(25, 0.8, 2), half_cube),
        "r=0.9 5+5, mixed": mapped(normal(5, 0.9), mix),
    },
    "Student-t": {
        "1+1, 1 dof": student(1, 1),
        "2+2, 1 dof, asinh": mapped(student(2, 1), np.arcsinh),
        "3+3, 2 dof": student(3, 2),
        "5+5, 3 dof": student(5, 3),
        "5+5, 2 dof, r=0.6, mixed": mapped(student(5, 2, 0.6), mix),
        "10+10, 5 dof, r=0.4": student(10, 5, 0.4),
    },
    "Spirals and rolls": {
        "spiral 3+3": spirals(normal(3, 0.8, 2), 1 / 3),
        "spiral 5+5": spirals(normal(5, 0.8, 2), 1 / 5),
        "spiral 25+25": spirals(normal(25, 0.8, 2), 1 / 25),
        "spiral of normal CDF 3+3": spirals(mapped(normal(3, 0.8, 2), ndtr), 1 / 3),
        "fast spiral 2+2": mapped(normal(2, 0.8), spiral(1.5, (0, 1)), spiral(-1, (0, 1))),
        "fast spiral 3+3": spirals(normal(3, 0.8), 1),
        "spiral in every plane 5+5": mapped(normal(5, 0.8), spiral(0.4)),
        "spiral of Student-t 3+3": spirals(student(3, 5, 0.7), 0.2),
        "swiss roll 2+1": mapped(normal(1, 0.75), swiss_roll, ndtr),
    },
    "Noisy functions": {
        "uniform noise 0.01": channel(np.positive, UNIT, stats.uniform(0, 0.01)),
        "uniform noise 0.1": channel(np.positive, UNIT, stats.uniform(0, 0.1)),
        "uniform noise 1.5": channel(np.positive, UNIT, stats.uniform(0, 1.5)),
        "uniform noise 0.3, 3+3": channel(np.positive, UNIT, stats.uniform(0, 0.3), 3),
        "sine": channel(sine, GAUSS, stats.norm(0, 0.1)),
        "sine 3+3": channel(sine, GAUSS, stats.norm(0, 0.3), 3),
        "sine among noise 5+5": padded(channel(sine, GAUSS, stats.norm(0, 0.2)), 4),
        "parabola 3+3": channel(np.square, GAUSS, stats.norm(0, 0.3), 3),
        "parabola 2+2, mixed": mapped(channel(np.square, GAUSS, stats.laplace(0, 0.3), 2), mix),
        "sine 2+2, mixed": mapped(channel(sine, GAUSS, stats.norm(0, 0.3), 2), mix),
    },
    "Mixtures": {
        "2 clusters 1+1": clusters(1, 2, 3),
        "4 clusters 3+3": clusters(3, 4, 2),
        "6 clusters 5+5": clusters(5, 6, 1.2),
    },
    "Discrete and mixed": {
        "ratings": table(RATINGS),
        "20 categories": table(NOMINAL),
        "4 classes, 1 column": classes(4, 1, 3),
        "3 classes, 10 columns": classes(3, 10, 0.7),
    },
    "Independent": {
        "1+1": normal(1, 0),
        "skewed 5+5": mapped(normal(5, 0), np.exp),
        "Student-t 5+5": independent(student(5, 2)),
        "clusters 3+3": independent(clusters(3, 4, 2)),
        "categories": independent(table(NOMINAL)),
    },
    "Conditional": {
        "r=0.6 given 1": driven(normal(1, 0.6), 1, total),
        "r=0.6 given 8": driven(normal(1, 0.6), 8, total),
        "r=0.8 3+3 given 3": driven(normal(3, 0.8), 3, np.positive),
        "independent given a radius": driven(normal(1, 0), 3, radius),
        "r=0.8 given a radius": driven(normal(1, 0.8), 3, radius),
        "Student-t 3+3 given 2": driven(student(3, 3), 2, total),
        "parabola 2+2 given 2": driven(channel(np.square, GAUSS, stats.norm(0, 0.3), 2), 2, total),
        "sign flips with z": flipping,
    },
}
