import os
from pathlib import Path

import matplotlib
import pytest

matplotlib.use("Agg")
# The tests compile hundreds of programs and run each briefly, so optimising them does not pay.
os.environ.setdefault("XLA_FLAGS", "--xla_backend_optimization_level=0")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real recordings and tables, which belong to others and are not shipped."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"the real data sets are not in {folder}")
    return folder


@pytest.fixture
def holds_its_level():
    """Check that `false_alarm(seed)` is true 5% of the time at most.

    More than 44 alarms in 600 have a chance of 0.5% at a true rate of 5%, and of 98.5% at 10%.
    """

    def check(false_alarm):
        assert sum(false_alarm(seed) for seed in range(600)) <= 44

    return check


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    """Skip a test on reaching the matching graph, where its solver has no wheel."""
    try:
        return (yield)
    except ImportError as error:
        if getattr(error.__cause__, "name", None) == "pymatching":
            pytest.skip("pymatching is not installed")
        raise
