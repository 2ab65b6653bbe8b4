"""`isa demo`: mix three letters into six channels, separate them, and draw the result."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import isa

from .._io import writing
from .._report import separation_page
from ..datasets import Mixture
from ._folder import results
from ._instant import facts_of, sizes_in_words
from ._job import Job, Outcome
from ._separate import summary


def run(job: Job) -> Outcome:
    """Run the demonstration, and leave its mixture as a file to try `isa separate` on."""
    args = job.args
    with results(args) as folder:
        mixture = isa.datasets.letters("ABC", n_samples=3000, random_state=args.random_state)
        table = pd.DataFrame(mixture.X, columns=[f"channel {i}" for i in range(1, 7)])
        options = job.given("random_state", "n_jobs", "verbose")
        model = isa.ISA(mixture.subspace_dims, **options).fit(table)
        product = model.components_ @ mixture.mixing
        error = isa.metrics.amari_index(product, model.subspace_dims_, mixture.subspace_dims)
        figure = _picture(mixture, model.transform(table), product, error)
        with writing(folder / "demo.png"):
            figure.savefig(folder / "demo.png", dpi=110)
        with writing(folder / "mixture.csv"):
            table.to_csv(folder / "mixture.csv", index=False)
        page = separation_page("three mixed letters", model, table)
        caption = "A letter may come back turned or mirrored: the basis inside a subspace is free."
        page.add_figure("From letters to mixtures and back", caption, figure, first=True)
        with writing(folder / "report.html"):
            page.write(folder, job.warnings, job.notes)
    text, result = summary(model, sizes_in_words(model))
    text = (
        f"Mixed three 2-D letters into six channels, and separated them.\n{text}\n"
        f"Amari index: {error:.4f} (0 is perfect; under 0.05 the sources are plain to see)\n"
        f"The picture is {args.out / 'demo.png'} and the report is {args.out / 'report.html'}"
    )
    return text, result | facts_of(model) | {"amari_index": float(error), "out": str(args.out)}


def _picture(mixture: Mixture, found: np.ndarray, product: np.ndarray, error: float) -> Figure:
    # Each found subspace is drawn below the letter that it holds most of.
    order = np.argsort(np.abs(product).reshape(3, 2, 3, 2).sum(axis=(1, 3)).argmax(axis=1))
    found = found.reshape(-1, 3, 2)[:, order].reshape(-1, 6)
    stages = {"Sources": mixture.sources, "Mixtures": mixture.X, "Separated": found}
    figure = Figure(figsize=(10, 6), layout="constrained")
    grid = figure.add_gridspec(3, 4, width_ratios=[1, 1, 1, 2])
    for row, (name, values) in enumerate(stages.items()):
        axes = [figure.add_subplot(grid[row, column]) for column in range(3)]
        for ax in isa.plot.scatter(values, 2, ax=axes):
            ax.set_title("")
        axes[0].set_ylabel(name, fontsize=13)
    ax = isa.plot.hinton(product, 2, ax=figure.add_subplot(grid[:, 3]))
    ax.set_title(f"W·A, with Amari index {error:.4f}")
    return figure
