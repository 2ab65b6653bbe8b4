"""The table of a model's subspaces."""

import numpy as np
import pandas as pd

from ..._stages._judge._verdict import Verdict
from .._matrix import MatrixModel
from ._advice import Suggestion
from ._artefacts import BANDS, reference_correlations
from ._excerpt import Excerpt

_N_CLEAREST = 3


def summarise(
    model: MatrixModel,
    verdict: Verdict,
    excerpt: Excerpt | None = None,
    suggested: list[Suggestion] | None = None,
) -> pd.DataFrame:
    """One row a subspace. `ISA.summary` describes the columns."""
    names = model._names if excerpt is None else excerpt.names
    shares = pd.DataFrame(model._variance_shares, names).T.groupby(model.labels_).sum()
    table = pd.DataFrame(
        {
            "size": model.subspace_dims_,
            "share": shares.mean(axis=1),
            "clearest_in": [
                ", ".join(map(str, row.nlargest(_N_CLEAREST).index)) for _, row in shares.iterrows()
            ],
            "dependence": verdict.dependence.max(axis=1),
            "gaussian": verdict.gaussian,
        }
    ).rename_axis("subspace")
    if excerpt is None or not excerpt.rate:
        return table
    frequencies, power = excerpt.source_spectra
    by_subspace = power @ (model.labels_[:, None] == table.index.to_numpy())
    # Power per octave, since power per hertz peaks at the lowest frequency in nearly any recording.
    table["peak_hz"] = frequencies[np.argmax(frequencies[:, None] * by_subspace, axis=0)]
    for kind in BANDS:
        if found := reference_correlations(excerpt, kind, model.labels_):
            table[kind] = found[0]
    about = {suggestion.subspace: suggestion for suggestion in suggested or []}
    table["looks_like"] = [about[i].kind if i in about else "" for i in table.index]
    table["evidence"] = [about[i].evidence if i in about else "" for i in table.index]
    table["parts"] = [about[i].parts if i in about else [] for i in table.index]
    return table
