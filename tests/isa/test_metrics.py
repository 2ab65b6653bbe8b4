import numpy as np
import pytest
from scipy.linalg import block_diag

from isa import datasets
from isa.metrics import amari_index


@pytest.mark.parametrize("seed", range(5))
def test_the_index_ignores_the_order_of_blocks_and_the_basis_inside_them(seed):
    rng = np.random.default_rng(seed)
    product = rng.normal(np.eye(6), 0.1)
    changed = block_diag(*(rng.normal(size=(d, d)) for d in (3, 2, 1))) @ product
    expected = amari_index(product, (3, 2, 1))
    assert 0.05 < expected < 0.4
    assert amari_index(changed[[5, 0, 1, 2, 3, 4]], (1, 3, 2), (3, 2, 1)) == pytest.approx(expected)


def test_known_values():
    assert amari_index([[1, 0.2], [-0.2, 1]], 1) == pytest.approx(0.2)
    assert amari_index([[1, 1], [1, -1]], 1) == pytest.approx(1)
    assert amari_index(np.eye(4), (2, 2), (3, 1)) == 1
    with pytest.raises(ValueError, match="do not tile"):
        amari_index(np.eye(4), (2, 1))


@pytest.mark.parametrize(
    "make", [datasets.letters, datasets.wireframes, datasets.pinwheels, datasets.modular_sums]
)
def test_data_sets_are_repeatable_mixtures_of_white_blocks(make):
    data = make(random_state=3)
    assert np.array_equal(data.X, make(random_state=3).X)
    assert np.allclose(data.X, data.sources @ data.mixing.T)
    for block in np.split(data.sources, np.cumsum(data.subspace_dims)[:-1], axis=1):
        assert np.allclose(block.T @ block / len(block), np.eye(block.shape[1]))


def test_mix_refuses_blocks_that_cannot_be_whitened():
    with pytest.raises(ValueError, match="Block 1"):
        datasets.mix([np.arange(5), np.ones(5)])
    with pytest.raises(ValueError, match="equally many rows"):
        datasets.mix([np.arange(5), np.arange(6)])


def test_sizes_may_be_numpy_integers():
    product = np.random.default_rng(0).normal(size=(4, 4))
    expected = amari_index(product, [2, 2])
    assert amari_index(product, np.int64(2)) == expected
    assert amari_index(product, np.array([2, 2], np.uint8), np.int32(2)) == expected
