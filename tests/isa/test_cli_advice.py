"""An error that names a flag as the way out can be pasted, and the flag then helps."""

import re
import shlex
from argparse import Namespace

import numpy as np
import pandas as pd
import pytest

from isa._cli import main
from isa._cli._job import as_flags

VALUES = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)).round(2), columns=["a", "b"])


def with_cell(cell):
    return VALUES.astype(object).mask(VALUES > 1.3, cell)


CASES = {
    "long.csv": lambda path: with_cell("not measured, " * 5 + "ever").to_csv(path, index=False),
    "quote.csv": lambda path: with_cell("didn't $ay").to_csv(path, index=False),
    "code.csv": lambda path: with_cell(-9999).to_csv(path, index=False, sep=";", decimal=","),
    "quoted.csv": lambda path: VALUES.assign(b=1 + (VALUES.b > 0)).to_csv(
        path, index=False, decimal=","
    ),
    "text.parquet": lambda path: VALUES.map(lambda v: str(v).replace(".", ",")).to_parquet(path),
    "rows.parquet": lambda path: VALUES.T.rename(columns=str).to_parquet(path, index=False),
    "rows.npy": lambda path: np.save(path, VALUES.T),
}


@pytest.mark.parametrize("name", CASES)
def test_the_flags_that_an_error_names_get_a_result(tmp_path, capsys, name):
    CASES[name](tmp_path / name)
    command = ["estimate", "entropy", str(tmp_path / name), "--estimator", "knn"]
    assert main(command) == 1
    advice = re.findall(r"[Pp]ass (--.+?)(?: if| or| to|\.$|\. )", capsys.readouterr().err)
    assert main([*command, *shlex.split(" ".join(advice))]) == 0


def test_only_an_option_that_the_command_takes_is_spelt_as_a_flag():
    args = Namespace(max_iter=None, tol=None, k=None, drop_missing=False, temporal=None)
    message = "Raise max_iter or tol, or pass k=3, missing='drop', temporal=False or n_splits=2."
    assert as_flags(message, args) == (
        "Raise --max-iter or --tol, or pass -k 3, --drop-missing, --no-temporal or n_splits=2."
    )
