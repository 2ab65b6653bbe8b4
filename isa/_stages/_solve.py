"""The stages of a fit, in order: start, group, descend, and repair."""

import numpy as np

from estimators import KNN

from .._data._batches import Batch, Batches
from .._data._rows import at_most, sample_rows
from .._engine._descent import Descent, Method, descend
from .._engine._mixing._demixing import Demixing
from .._structure._gaussian import telling_sample
from ._group import Sizes, joined, partitions
from ._repair import Repair
from ._score import Scorer
from ._start import first_start, rows_to_start, start

_MOST_REPAIRS = 4


def solve(batches: Batches, sizes: Sizes, method: Method, rng: np.random.Generator) -> Descent:
    """Separate white rows into subspaces."""
    matrix, links = first_start(batches, rng)
    sample = batches.sample()
    temporal, scalars = sample.timing is not None, sizes == (1,) * batches.rows.dim
    scorer = Scorer(sample.blurred(), method.objective)

    def descend_from(demixing: Demixing) -> Descent:
        return descend(batches, demixing.matrix, demixing.blocks, method)

    result = None
    if temporal and not scalars:
        # The weak links between real signals show only among the cleanest components.
        result = descend_from(Demixing.grouped(matrix, joined(len(matrix), links)))
        matrix, links = result.matrix, list(map(np.array, result.blocks))

    sample = telling_sample(batches, sample, matrix)
    groupings = partitions(sample.mapped(matrix), sizes, links, rng)
    del sample  # Of wide data, it is hundreds of megabytes.
    if result is None or sorted(map(sorted, groupings[0])) != list(map(list, result.blocks)):
        result = descend_from(scorer.best([Demixing.grouped(matrix, g) for g in groupings]))
    if temporal and (scalars or not isinstance(sizes, tuple)):
        # Some dependence is always left in a recording, so larger blocks would always score better,
        # and scalars have no grouping to mend.
        return result

    repair = Repair(scorer, sizes)
    for _ in range(_MOST_REPAIRS):
        if (proposal := repair(demixing_of(result), rng)) is None:
            break
        rival = descend_from(proposal)
        # New sizes have won already, in their own span, free of the noise of the other blocks.
        same_sizes = rival.blocks == result.blocks
        if same_sizes and scorer.gain(demixing_of(result), demixing_of(rival)) <= 0:
            break
        result = rival
    return result


def solve_from(
    matrix: np.ndarray,
    batches: Batches,
    sizes: Sizes,
    method: Method,
    rng: np.random.Generator,
) -> Descent:
    """Descend from the user's matrix, whose rows are grouped first unless the sizes are given."""
    if isinstance(sizes, tuple):
        demixing = Demixing(matrix, sizes).normalised()
    else:
        matrix = matrix / np.linalg.norm(matrix, axis=1, keepdims=True)
        sample = telling_sample(batches, batches.sample(), matrix)
        demixing = Demixing.grouped(matrix, partitions(sample.mapped(matrix), sizes, [], rng)[0])
    return descend(batches, demixing.matrix, demixing.blocks, method)


def first_rotation(z: np.ndarray, sizes: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Start and group independent white rows, and give the blocks in the order of `sizes`."""
    matrix, links = start(Batch(at_most(z, rows_to_start(z.shape[1]))), "ica", rng)
    sample = Batch(at_most(z, sample_rows(z.shape[1])))
    rivals = [
        Demixing.grouped(matrix, g) for g in partitions(sample.mapped(matrix), sizes, links, rng)
    ]
    return Scorer(sample.blurred(), KNN().blended()).best(rivals).ordered(sizes).orthogonal().matrix


def demixing_of(descent: Descent) -> Demixing:
    return Demixing(descent.matrix, tuple(map(len, descent.blocks)))
