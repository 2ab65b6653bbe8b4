from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pytest

import isa

SOURCES = np.random.default_rng(0).normal(size=(400, 6))
# Columns a and c belong together, and so do b and d.
GROUPER = SimpleNamespace(
    columns_=["a", "$b^$", "c", "d"],
    groups_=[["a", "c"], ["$b^$", "d"]],
    hierarchy_=isa.Hierarchy(np.array([[0, 2], [1, 3], [4, 5]]), np.array([0.8, 0.4, 0.01])),
    dependence_=np.array([[0, 0, 8, 1], [0, 0, 0, 4], [8, 0, 0, 0], [1, 4, 0, 0]]) / 10,
)


@pytest.fixture
def ax():
    yield plt.subplots()[1]
    plt.close("all")


def names(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def test_each_subspace_is_scattered_in_its_own_panel(ax):
    axes = isa.plot.scatter(SOURCES, (1, 2, 3))
    assert [panel.get_title()[-5:] for panel in axes] == ["(1-D)", "(2-D)", "(3-D)"]
    np.testing.assert_array_equal(axes[1].collections[0].get_offsets(), SOURCES[:, 1:3])
    assert isa.plot.scatter(SOURCES[:, :2], 2, ax=ax)[0] is ax


def test_sizes_and_axes_that_do_not_fit_are_refused(ax):
    with pytest.raises(ValueError, match="do not add up to the 6 columns"):
        isa.plot.scatter(SOURCES, 4)
    with pytest.raises(ValueError, match="3 subspaces need 3 axes"):
        isa.plot.scatter(SOURCES, 2, ax=ax)


def test_a_long_time_course_is_thinned_and_keeps_its_spike(ax):
    signal = np.zeros((1_000_000, 3))
    signal[123_457, 1] = 1
    assert isa.plot.time_courses(signal, (2, 1), rate=1000, ax=ax) is ax
    time, height = ax.lines[1].get_data()
    assert len(time) < 5000
    assert time[height.argmin()] == pytest.approx(123.457, abs=1)
    assert names(ax.yaxis) == ["0.0", "0.1", "1"]


def test_hinton_squares_have_areas_in_proportion_to_the_entries(ax):
    matrix = np.array([[1, -4, 0], [2, 0, 3]])
    squares = isa.plot.hinton(matrix, 1, (2, 1), ax=ax).collections[0]
    areas = np.array([np.ptp(path.vertices, axis=0).prod() for path in squares.get_paths()])
    np.testing.assert_allclose(areas / areas.max(), np.abs(matrix).ravel() / 4)
    assert len(ax.lines) == 2


def test_the_dependence_matrix_is_ordered_by_group_with_names_as_plain_text(ax):
    assert isa.plot.dependence(GROUPER, ax=ax) is ax
    assert names(ax.yaxis) == ["a", "c", "$b^$", "d"]
    shown = ax.images[0].get_array()
    assert (shown[0, 1], shown[2, 3], shown[0, 3]) == (0.8, 0.4, 0.1)
    assert [(box.get_xy()[0], box.get_width()) for box in ax.patches] == [(-0.5, 2), (1.5, 2)]
    ax.figure.canvas.draw()  # As a formula, $b^$ would fail to parse.


def test_the_dendrogram_shows_strengths_and_greys_the_merges_that_were_not_kept(ax):
    assert isa.plot.dendrogram(GROUPER, ax=ax) is ax
    assert [text.get_text() for text in ax.texts] == ["0.80", "0.40", "0.01"]
    assert [line.get_color() for line in ax.lines] == ["C0", "C1", "0.6"]
    assert [line.get_ydata()[[0, -1]].tolist() for line in ax.lines] == [[0, 1], [2, 3], [0.5, 2.5]]


def test_a_descent_that_gains_nothing_looks_flat(ax):
    isa.plot.convergence(SimpleNamespace(history_=np.array([-4.1151, -4.1148, -4.1152])), ax=ax)
    assert np.ptp(ax.get_ylim()) > 20 * 0.0004


def test_convergence_draws_the_history(ax):
    model = SimpleNamespace(history_=np.array([3.0, 1.0, 0.5]))
    assert isa.plot.convergence(model, ax=ax).lines[0].get_ydata().tolist() == [3, 1, 0.5]
