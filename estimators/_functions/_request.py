"""Check the options of a public function, read its data, and find the method that answers it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._core.data import Missing, Repeats, Variable, align, read_rows, stack, warn_if_shared
from .._core.explanation import record
from .._core.measures import DIVERGENCES, MEASURES, Measure, MeasureName, choose_measure
from .._core.seeds import Seed, private_rng
from .._core.warnings import EstimationWarning, warn
from .._methods import KNN, KSG, REGO, Estimator, ObjectiveEstimator, Run, Sample
from .._objectives import Objective
from ._grouped import Rows, over_groups
from ._jensen_shannon import jensen_shannon
from ._units import (
    INFORMATION_UNITS,
    LOG_UNITS,
    Conversion,
    InformationUnit,
    check_unit,
    conversion,
)

EstimatorLike = Estimator | Objective | str | None

_ESTIMATORS = {"ksg": KSG, "knn": KNN, "rego": REGO}
_EUCLIDEAN_K = 10  # squared densities are noisier than their logs, so they need more neighbours


@dataclass(frozen=True)
class Answer:
    """What an estimator returned: a value for each row that was kept, or one number."""

    values: Any
    kept: np.ndarray
    measure: Measure
    estimator: Estimator
    convert: Conversion

    def __post_init__(self) -> None:
        if np.shape(self.values) not in ((), (n := int(self.kept.sum()),)):
            raise ValueError(
                f"{type(self.estimator).__name__} must return one number, or one for each of the "
                f"{n} rows, got shape {np.shape(self.values)}."
            )

    def total(self) -> float:
        values = np.asarray(self.values, float)
        if values.ndim == 0 or np.isposinf(values).all():
            return float(self.convert(self.measure.from_renyi(values.flat[0])))
        return float(self.convert(self.measure.of(values)))

    def by_row(self) -> np.ndarray:
        if np.ndim(self.values) == 0:
            raise ValueError(
                f"{self.estimator!r} gives one number, so it has no pointwise values. Use KSG or "
                "KNN, or an estimators.Estimator whose methods return a value for each row."
            )
        rows = np.full(len(self.kept), np.nan)
        rows[self.kept] = self.values
        return self.convert(rows)


@dataclass(frozen=True)
class Request:
    """The options that every quantity takes."""

    measure: MeasureName
    alpha: float | None
    estimator: EstimatorLike
    data: Any
    missing: Missing
    repeats: Repeats
    random_state: Seed
    n_jobs: int | None
    unit: InformationUnit
    groups: Any = None

    def log_density(self, x: Any, given: Any) -> Answer:
        estimator, measure = self._choose(KSG(), ("renyi", "tsallis"))
        variables, kept = self._read(estimator, x=x, given=given, groups=self.groups)
        groups, run = variables.pop("groups", None), self._run(measure)
        arrays = [variable.values for variable in variables.values()]
        method: Any = estimator.log_density if given is None else estimator.conditional_log_density
        values = over_groups(lambda r: method(*(a[r] for a in arrays), run), arrays, groups, run)
        return Answer(values, kept, measure, estimator, conversion(self.unit))

    def total_correlation(self, x: Any) -> Answer:
        estimator, measure = self._choose(KSG(k=3), MEASURES[:-1])
        variables, kept = self._read(estimator, x=x, groups=self.groups)
        table, run = variables["x"].values, self._run(measure)
        values = np.zeros(len(table))
        if table.shape[1] > 1:
            values = over_groups(
                lambda rows: estimator.total_correlation(table[rows], run),
                [table],
                variables.get("groups"),
                run,
                within=lambda codes: estimator.information(
                    np.hsplit(table, len(table.T)), codes, run
                ),
            )
        return Answer(values, kept, measure, estimator, conversion(self.unit))

    def information(self, x: Any, y: Any, more: Sequence[Any], given: Any) -> Answer:
        estimator, measure = self._choose(KSG(), MEASURES, INFORMATION_UNITS)
        arguments = {"x": x, "y": y} | {f"variable {i}": v for i, v in enumerate(more, 3)}
        variables, kept = self._read(estimator, **arguments, given=given, groups=self.groups)
        blocks = [variables[name].values for name in arguments]
        z = variables["given"].values if given is not None else blocks[0][:, :0]
        euclidean = measure.name == "euclidean"
        method = estimator.euclidean_information if euclidean else estimator.information
        convert, run = conversion(self.unit, blocks), self._run(measure)
        values = over_groups(
            lambda rows: method([block[rows] for block in blocks], z[rows], run),
            [*blocks, z],
            variables.get("groups"),
            run,
            within=lambda codes: method(blocks, np.hstack([z, codes]), run),
        )
        return Answer(values, kept, measure, estimator, convert)

    def divergence(self, x: Any, y: Any, given: Any, given_y: Any, groups_y: Any = None) -> Answer:
        by_label = self.measure == "jensen-shannon"
        estimator, measure = self._choose(KSG() if by_label else KNN(twin=True), DIVERGENCES)
        first, *second = two_samples(x, y, given, given_y, self.groups, groups_y)
        variables, kept = self._read(estimator, **first)
        for arguments in second:
            variables |= self._read(estimator, **arguments)[0]
        p, q = (v.values for v in align(variables["x"], variables["y"]))
        z_p, z_q, groups, n = p[:, :0], q[:, :0], variables.get("groups"), len(p)
        euclidean, run = measure.name == "euclidean", self._run(measure)
        method = estimator.euclidean_divergence if euclidean else estimator.divergence
        method = partial(jensen_shannon, estimator) if by_label else method

        def paired(rows: Rows) -> Any:
            z = variables["given"].values[rows]
            return method(Sample(p[rows], z), Sample(q[rows], z), run)

        def apart(rows: Rows) -> Any:
            rows = np.arange(n + len(q))[rows]
            ours, theirs = rows[rows < n], rows[rows >= n] - n
            return method(Sample(p[ours], z_p[ours]), Sample(q[theirs], z_q[theirs]), run)

        if not second:
            values = over_groups(paired, [p, q, variables["given"].values], groups, run)
        else:
            if given is not None:
                z_p, z_q = (z.values for z in align(variables["given"], variables["given_y"]))
            if self.repeats != "keep" and groups is None:
                warn_if_shared(p, q)
            pooled = [np.vstack([p, q]), np.vstack([z_p, z_q])]
            groups = groups and stack(groups, variables["groups_y"])
            values = over_groups(apart, pooled, groups, run, n_first=n)
        return Answer(values, kept, measure, estimator, conversion(self.unit))

    def _choose(
        self, default: Estimator, measures: Sequence[MeasureName], units: Sequence[str] = LOG_UNITS
    ) -> tuple[Estimator, Measure]:
        preset = getattr(self.estimator, "alpha", None)
        measure = choose_measure(self.measure, self.alpha, preset=preset, among=measures)
        check_unit(self.unit, measure, units)
        if measure.name == "euclidean":
            default = KNN(k=_EUCLIDEAN_K, twin=True)
        estimator = choose_estimator(self.estimator, default)
        record(estimator=repr(estimator))
        return estimator, measure

    def _read(
        self, estimator: Estimator, **arguments: Any
    ) -> tuple[dict[str, Variable], np.ndarray]:
        for name, value in arguments.items():
            if value is None and not name.startswith(("given", "groups")):
                raise TypeError(f"{name} must hold data, got None.")
        variables, kept = read_rows(
            arguments, data=self.data, missing=self.missing, repeats=self.repeats
        )
        n, dim = int(kept.sum()), sum(len(variable.columns) for variable in variables.values())
        estimator.check_rows(n)
        if n < 2 * dim:
            warn(
                f"{n} rows say next to nothing about {dim} columns. Rows are samples: transpose "
                "the data if they are not, or else use fewer columns.",
                EstimationWarning,
            )
        return variables, kept

    def _run(self, measure: Measure) -> Run:
        return Run(measure.alpha, private_rng(self.random_state), self.n_jobs)


def two_samples(
    x: Any, y: Any, given: Any, given_y: Any, groups: Any, groups_y: Any
) -> list[dict[str, Any]]:
    """List the arguments that share their rows: one set if the rows are paired, and else two."""
    for name, ours, theirs in (("given", given, given_y), ("groups", groups, groups_y)):
        if ours is None and theirs is not None:
            raise ValueError(f"{name}_y belongs to y's sample: pass that of x's as {name}.")
    if given is None or given_y is not None:
        theirs = groups if groups_y is None else groups_y
        return [
            {"x": x, "given": given, "groups": groups},
            {"y": y, "given_y": given_y, "groups_y": theirs},
        ]
    if groups_y is not None:
        raise ValueError("given alone pairs the rows, so they share groups. Leave out groups_y.")
    return [{"x": x, "y": y, "given": given, "groups": groups}]


def choose_estimator(estimator: EstimatorLike, default: Estimator) -> Estimator:
    if estimator is None:
        return default
    if isinstance(estimator, Estimator):
        return estimator
    if isinstance(estimator, str) and estimator in _ESTIMATORS:
        return _ESTIMATORS[estimator]()
    if isinstance(estimator, Objective) and not isinstance(estimator, type):
        return ObjectiveEstimator(estimator)
    raise ValueError(
        f"estimator={estimator!r} is unknown. Pass KSG(), KNN() or REGO(), one of the names "
        f"{', '.join(_ESTIMATORS)}, or an instance of your own subclass of estimators.Estimator."
    )
