"""The JAX search gives the tree's answers, traces, and holds bounded memory."""

import jax
import numpy as np
import pytest

from estimators._kernels import neighbours as tree
from estimators._kernels.neighbours import _device, uses_jax


@pytest.mark.parametrize("norm", ["euclidean", "max"])
def test_ties_queries_and_exclusions_match_the_tree(norm):
    rng = np.random.default_rng(0)
    points, queries = rng.integers(0, 6, (2, 150, 3)).astype(float)
    options = {"queries": queries, "exclude": rng.integers(-1, 150, 150), "norm": norm}
    expected = tree.nearest(points, 7, **options)[0]
    np.testing.assert_allclose(_device.nearest(points, 7, **options)[0], expected, rtol=1e-6)
    radii = rng.integers(0, 4, 150).astype(float)
    np.testing.assert_array_equal(
        _device.count_within(points, radii, queries=queries, norm=norm),
        tree.count_within(points, radii, queries=queries, norm=norm),
    )


def test_several_tiles_of_close_points_far_from_zero_match_the_tree(monkeypatch):
    monkeypatch.setattr(_device, "_TILE", 40_000)
    points = 1e6 + 1e-3 * np.random.default_rng(0).normal(size=(503, 4))
    with jax.enable_x64(True):
        distances, rows = _device.nearest(points, 5)
        np.testing.assert_array_equal(
            _device.count_within(points, distances[:, -1], norm="euclidean"), 5
        )
    np.testing.assert_array_equal(rows, tree.nearest(points, 5)[1])


def test_search_traces_under_scan_vmap_and_grad():
    clouds = np.random.default_rng(0).normal(size=(2, 3, 40, 2)).astype(np.float32)
    search = jax.vmap(lambda points: _device.nearest(points, 2)[1])
    _, rows = jax.lax.scan(lambda _, batch: (None, search(batch)), None, clouds)
    np.testing.assert_array_equal(rows[1, 2], tree.nearest(clouds[1, 2], 2)[1])
    assert not jax.grad(lambda points: _device.nearest(points, 2)[0].sum())(clouds[0, 0]).any()


def test_memory_stays_bounded_and_no_matrix_product_is_used():
    lowered = _device.nearest.lower(jax.ShapeDtypeStruct((200_000, 3), np.float32), 5)
    assert "dot_general" not in lowered.as_text()
    assert lowered.compile().memory_analysis().temp_size_in_bytes < 2**29


def test_jax_is_used_only_on_request_even_if_it_has_a_gpu(monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    assert [uses_jax(name) for name in ("auto", "jax", "numba")] == [False, True, False]
    with pytest.raises(ValueError, match="Choose from"):
        uses_jax("cuda")
