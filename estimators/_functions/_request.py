"""Check the options of a public function, read its data, and find the method that answers it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core.data import Missing, Repeats, Variable, align, read_rows, warn_if_shared
from .._core.explanation import record
from .._core.measures import DIVERGENCES, MEASURES, Measure, MeasureName, choose_measure
from .._core.seeds import Seed, private_rng
from .._core.warnings import EstimationWarning, warn
from .._methods import KNN, KSG, REGO, Estimator, ObjectiveEstimator, Run, Sample
from .._objectives import Objective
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

    def log_density(self, x: Any, given: Any) -> Answer:
        estimator, measure = self._choose(KSG(), ("renyi", "tsallis"))
        variables, kept = self._read(estimator, {"x": x}, given=given)
        sample, run = variables["x"].values, self._run(measure)
        if given is None:
            values = estimator.log_density(sample, run)
        else:
            values = estimator.conditional_log_density(sample, variables["given"].values, run)
        return Answer(values, kept, measure, estimator, conversion(self.unit))

    def total_correlation(self, x: Any) -> Answer:
        estimator, measure = self._choose(KSG(k=3), MEASURES[:-1])
        variables, kept = self._read(estimator, {"x": x})
        table, run = variables["x"].values, self._run(measure)
        values = (
            estimator.total_correlation(table, run) if table.shape[1] > 1 else np.zeros(len(table))
        )
        return Answer(values, kept, measure, estimator, conversion(self.unit))

    def information(self, x: Any, y: Any, more: Sequence[Any], given: Any) -> Answer:
        estimator, measure = self._choose(KSG(), MEASURES, INFORMATION_UNITS)
        arguments = {"x": x, "y": y} | {f"variable {i}": v for i, v in enumerate(more, 3)}
        variables, kept = self._read(estimator, arguments, given=given)
        blocks = [variables[name].values for name in arguments]
        z = variables["given"].values if given is not None else blocks[0][:, :0]
        euclidean = measure.name == "euclidean"
        method = estimator.euclidean_information if euclidean else estimator.information
        convert = conversion(self.unit, blocks)
        return Answer(method(blocks, z, self._run(measure)), kept, measure, estimator, convert)

    def divergence(self, x: Any, y: Any, given: Any, given_y: Any) -> Answer:
        by_label = self.measure == "jensen-shannon"
        estimator, measure = self._choose(KSG() if by_label else KNN(twin=True), DIVERGENCES)
        if given is None and given_y is not None:
            raise ValueError("given_y is the condition of y's sample: pass that of x's as given.")
        if given is not None and given_y is None:
            variables, kept = self._read(estimator, {"x": x, "y": y}, given=given)
            z_p = z_q = variables["given"].values
        else:
            variables, kept = self._read(estimator, {"x": x}, given=given)
            variables |= self._read(estimator, {"y": y}, given_y=given_y)[0]
            z_p, z_q = (variables[name].values[:, :0] for name in "xy")
            if given is not None:
                z_p, z_q = (z.values for z in align(variables["given"], variables["given_y"]))
        p, q = align(variables["x"], variables["y"])
        if z_p is not z_q and self.repeats != "keep":
            warn_if_shared(p.values, q.values)
        samples = Sample(p.values, z_p), Sample(q.values, z_q)
        euclidean = measure.name == "euclidean"
        method = estimator.euclidean_divergence if euclidean else estimator.divergence
        run = self._run(measure)
        values = jensen_shannon(estimator, *samples, run) if by_label else method(*samples, run)
        return Answer(values, kept, measure, estimator, conversion(self.unit))

    def _choose(
        self, default: Estimator, measures: Sequence[MeasureName], units: Sequence[str] = LOG_UNITS
    ) -> tuple[Estimator, Measure]:
        preset = getattr(self.estimator, "alpha", None)
        measure = choose_measure(self.measure, self.alpha, preset=preset, among=measures)
        check_unit(self.unit, measure, units)
        if measure.name == "euclidean":
            default = KNN(k=_EUCLIDEAN_K)
        estimator = choose_estimator(self.estimator, default)
        record(estimator=repr(estimator))
        return estimator, measure

    def _read(
        self, estimator: Estimator, required: dict[str, Any], **optional: Any
    ) -> tuple[dict[str, Variable], np.ndarray]:
        for name, value in required.items():
            if value is None:
                raise TypeError(f"{name} must hold data, got None.")
        variables, kept = read_rows(
            required | optional, data=self.data, missing=self.missing, repeats=self.repeats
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
