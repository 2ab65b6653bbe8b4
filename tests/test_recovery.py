"""A stale or damaged cache heals, and a forked worker gets an error where it would hang."""

import multiprocessing
import runpy
import subprocess
import sys

import numba
import pytest

KERNEL = """
from estimators._kernels.compile import kernel

@kernel
def triple(x):
    return 3 * x
"""


def overwrite_machine_code(content):
    """Zero a stretch inside the compiled object, which leaves the pickle around it readable."""
    start = len(content) // 8
    return content[:start] + bytes(200) + content[start + 200 :]


@pytest.fixture
def load_kernel(tmp_path, monkeypatch):
    """Define the kernel anew at each call, as another run would."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    (tmp_path / "source.py").write_text(KERNEL)
    return lambda: runpy.run_path(str(tmp_path / "source.py"), run_name=__name__)["triple"]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda content: content[:-30], overwrite_machine_code]
)
def test_a_damaged_cache_is_compiled_again_and_then_used(load_kernel, tmp_path, suffix, damage):
    assert load_kernel()(2) == 6
    (path,) = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(damage(path.read_bytes()))
    for hits in (0, 1):
        triple = load_kernel()
        assert triple(2) == 6
        assert triple.stats.cache_hits.total() == hits


def test_a_cache_that_cannot_be_written_costs_nothing_but_time(load_kernel, tmp_path):
    assert load_kernel()(2) == 6
    (path,) = tmp_path.rglob("*.nbi")
    path.unlink()
    path.mkdir()
    assert load_kernel()(2) == 6


CALLER = """
from callee import triple
from constants import OFFSET
from estimators._kernels.compile import kernel

@kernel
def shifted(x):
    return triple(x) + OFFSET
"""


def test_a_change_to_another_file_that_a_kernel_uses_compiles_it_again(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "caller.py").write_text(CALLER)
    for factor, offset, hits in [(3, 0, 0), (3, 0, 1), (4, 0, 0), (4, 1, 0), (4, 1, 1)]:
        (tmp_path / "callee.py").write_text(KERNEL.replace("3", str(factor)))
        (tmp_path / "constants.py").write_text(f"OFFSET = {offset}")
        shifted = runpy.run_path(str(tmp_path / "caller.py"), run_name=__name__)["shifted"]
        del sys.modules["callee"], sys.modules["constants"]
        assert shifted(2) == 2 * factor + offset
        assert shifted.stats.cache_hits.total() == hits


FORK = """
import multiprocessing, numpy as np, jax, isa

X = np.random.default_rng(0).laplace(size=(200, 2))

def attempt(work):
    import estimators as est
    try:
        return str(eval(work))
    except RuntimeError as error:
        return str(error)

def in_a_fork(*works):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.map_async(attempt, works).get(timeout=100)

assert in_a_fork("np.isfinite(est.differentiable.entropy(X))") == ["True"]
jax.numpy.ones(2).sum().block_until_ready()
*refusals, plain = in_a_fork(
    "isa.ISA().fit(X)",
    "est.differentiable.entropy(X)",
    "est.check_contrast(est.KNN())",
    "est.independence_test(*X.T, backend='jax')",
    "np.isfinite(est.entropy(X))",
)
assert all("Spawn the workers" in refusal for refusal in refusals), refusals
assert plain == "True", plain
"""


@pytest.mark.slow
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_only_jax_is_refused_and_only_in_a_fork_made_after_it_started():
    subprocess.run([sys.executable, "-W", "ignore", "-c", FORK], check=True, timeout=300)
