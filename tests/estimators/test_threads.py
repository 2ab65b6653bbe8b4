"""By default we take every core, but inside another pool's worker only that worker's share."""

import joblib
import pytest

from estimators._core.tasks import run_tasks
from estimators._core.threads import thread_count


@pytest.fixture(autouse=True)
def _eight_cores(monkeypatch):
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    monkeypatch.delenv("NUMBA_NUM_THREADS", raising=False)


def test_the_default_is_every_core_unless_joblib_is_configured():
    assert thread_count(None) == 8
    with joblib.parallel_config(n_jobs=3):
        assert [thread_count(n_jobs) for n_jobs in (None, 5, -2)] == [3, 5, 7]


@pytest.mark.parametrize(
    ("settings", "share"),
    [({"backend": "threading"}, 1), ({"backend": "loky", "inner_max_num_threads": 3}, 3)],
)
def test_a_joblib_worker_takes_its_share(settings, share):
    with joblib.parallel_config(**settings):
        counts = joblib.Parallel(2)(joblib.delayed(thread_count)(None) for _ in range(2))
    assert counts == [share, share]


def test_our_own_tasks_divide_the_cores():
    counts = [list(run_tasks(thread_count, [None] * n, n_jobs=None)) for n in (1, 2, 9)]
    assert counts == [[8], [4, 4], [1] * 9]


def test_a_dask_task_takes_one_core():
    distributed = pytest.importorskip("distributed")
    with distributed.Client(
        processes=False, protocol="tcp", host="127.0.0.1", dashboard_address="127.0.0.1:0"
    ) as client:
        assert client.submit(thread_count, None).result() == 1
        assert thread_count(None) == 8
