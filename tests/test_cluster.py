"""Work sent to a real Dask cluster on loopback equals the serial work, even if a worker dies."""

import os
from unittest.mock import AsyncMock

import joblib
import numpy as np
import pytest

import estimators as est
import isa
from estimators._core.tasks import run_tasks
from isa._data._batches import Batch
from isa._engine._mixing._demixing import Demixing
from isa._stages._repair import Repair
from isa._stages._score import Scorer

distributed = pytest.importorskip("distributed")
pytestmark = pytest.mark.slow

LOOPBACK = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}

Z, A, B, C = np.random.default_rng(0).normal(size=(4, 300))
TABLE = np.c_[A, B, np.abs(C) * np.sign(A * B), Z, Z + A**2]


def permutations(n_jobs):
    result = est.independence_test(Z + A, Z + B + A / 10, Z, n_permutations=1500, n_jobs=n_jobs)
    return result.pvalue


def early_stop(n_jobs):
    return est.two_sample_test(A, B, stop_above=0.1, n_jobs=n_jobs).pvalue


def subsamples(n_jobs):
    options = {"estimator": est.KSG(twin=False), "n_splits": 6, "n_jobs": n_jobs}
    return est.confidence_interval(est.mutual_information, Z, Z + A, **options).standard_error


def column_pairs(n_jobs):
    return est.pairwise_information(TABLE, estimator=est.KSG(twin=False), n_jobs=n_jobs)


def groups(n_jobs):
    return isa.FeatureGrouper(n_jobs=n_jobs).fit(TABLE).hierarchy_.strengths


def restarts(n_jobs):
    """Repair a demixing whose two blocks each hold half of each letter."""
    sample = Batch(isa.datasets.letters("AB", n_samples=500).sources)
    repair = Repair(Scorer(sample, est.GMM()), (2, 2))
    with joblib.parallel_config(n_jobs=n_jobs or -1):
        wrong = Demixing(np.eye(4)[[0, 2, 1, 3]], (2, 2))
        # Arrays that have travelled can be multiplied in another order, which moves the last bit.
        return repair(wrong, np.random.default_rng(0)).matrix.round(9)


def separation(n_jobs):
    mixture = isa.datasets.letters("AB", n_samples=500)
    model = isa.ISA(2, n_jobs=n_jobs).fit(mixture.X)
    return np.r_[model.components_.ravel(), model.stability(mixture.X, n_resamples=2)]


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def tasks_done(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


@pytest.mark.parametrize(
    "work", [permutations, early_stop, subsamples, column_pairs, groups, restarts, separation]
)
def test_the_cluster_gives_the_serial_result(client, work):
    serial, before = work(1), tasks_done(client)
    with joblib.parallel_config(backend="dask"):
        np.testing.assert_array_equal(work(None), serial)
    assert tasks_done(client) > before


class DieOnce(distributed.WorkerPlugin):
    """Kill the first worker to start a task, with the task unfinished."""

    def __init__(self, marker):
        self.marker = marker

    def transition(self, key, start, finish, **kwargs):
        if finish == "executing" and not self.marker.exists():
            self.marker.touch()
            os._exit(1)


def test_a_killed_worker_changes_nothing(client, tmp_path):
    serial = permutations(1)
    client.register_plugin(DieOnce(tmp_path / "died"))
    with joblib.parallel_config(backend="dask"):
        assert permutations(None) == serial
    assert (tmp_path / "died").exists()


@pytest.fixture
def lone_client():
    """A cluster of one thread, whose worker nobody restarts."""
    with (
        distributed.LocalCluster(n_workers=1, threads_per_worker=1, **LOOPBACK) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        cluster.workers[0].instantiate = AsyncMock()  # Dask has no setting for this.
        yield client


def test_a_lone_worker_is_sent_the_work_and_its_death_is_an_error(lone_client):
    def nested(_):
        return list(run_tasks(lambda _: os.getpid(), range(2), n_jobs=None))

    def time_out(_):
        raise TimeoutError("the task's own")

    (worker,) = lone_client.run(os.getpid).values()
    with joblib.parallel_config(backend="dask", client=lone_client, wait_for_workers_timeout=1):
        assert list(run_tasks(nested, range(3), n_jobs=None)) == [[worker, worker]] * 3
        with pytest.raises(TimeoutError, match="the task's own"):
            list(run_tasks(time_out, range(3), n_jobs=None))
        with pytest.raises(TimeoutError, match="no worker for 1 seconds"):
            list(run_tasks(lambda code: os._exit(code), [1, 1], n_jobs=None))
