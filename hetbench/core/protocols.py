"""What each kind of component must offer. Optional members are listed in the docstrings.

Any component may also have:

- `outcomes`: the outcome kinds that it handles (default: all);
- `needs`: any of `data`, `batch`, `truth`, `external`, `signature` and `probability`;
- `check(cohort)`: raise a `UserError` before any work if it cannot run on such a cohort;
- `resolve(cohort)`: return a copy with settings that depend on the data filled in;
- `caveat`: a sentence that the report shows above the results.
"""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, Literal, Protocol

from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.core.cohort import Cohort, Dataset, Draw
from hetbench.core.prediction import Prediction
from hetbench.core.resampling import Split
from hetbench.core.streams import Streams

if TYPE_CHECKING:
    from pandas import DataFrame

    from hetbench.core.sweep import Finding, Sweep

AtTest = Literal["frozen", "refit", "skip"]
Tune = Literal["per_fit", "once"]
Transform = Callable[[Cohort], Cohort]


class Data(Protocol):
    def load(self) -> Dataset | None: ...


class Generator(Protocol):
    """Set `observed = True` if every replicate holds the same real patients.

    Optional: `inputs(setup)`, whatever it read from files itself, so that a change is noticed;
    `training_part`, a copy with the settings that affect only external cohorts made uniform;
    `private`, the fields whose values may identify patients; and `imputes = True` if it accepts
    data with missing values.
    """

    def setup(self, data: Any, rng: Rng) -> Any:
        """Whatever all replicates share. `data` is a `Dataset`, or None."""

    def draw(self, setup: Any, streams: Streams) -> Draw: ...


class Preprocessor(Protocol):
    """Optional: an `at_test` field, and `learns = False` if `fit` ignores its cohort."""

    def fit(self, cohort: Cohort) -> Transform:
        """Learn from training rows. The transform never sees an outcome."""


class Fit(Protocol):
    """Optional: `signature`; `probability(samples, times)`; and `tuned`, the model with the
    settings that tuning chose, which `tune=once` fits to each split."""

    def score(self, samples: Cohort) -> ndarray:
        """Higher is riskier. For a continuous outcome, the predicted value."""


class Model(Protocol):
    """Optional: `provides`, any of `signature` and `probability`; `tunes = False` if there is
    nothing to tune, so that `tune=once` leaks nothing; and
    `fit_many(cohort, weights, rngs)`, which returns a fit or a `FitFailed` per row of `weights`
    and must ignore rows of zero weight."""

    def fit(self, cohort: Cohort, rng: Rng) -> Fit:
        """Tune, if there is anything to tune, and fit."""


class Validation(Protocol):
    """Optional: a `tune` field, and `inner_folds`, which replaces the model's `folds`."""

    def splits(self, cohort: Cohort, rng: Rng) -> Iterable[Split]: ...

    def combine(self, scores: "DataFrame") -> "DataFrame":
        """Turn the scores of splits into estimates per replicate; see `core.estimates`."""


class Metric(Protocol):
    """Needs `direction` (`higher`, `lower` or None) and `bounds`. A curve also has `times`.

    Optional: `no_information(prediction)`, the score over all pairings of outcomes with
    predictions, which the .632+ bootstrap needs.

    A metric with `record(prediction)` in place of `score` returns columns of equal length, which
    are stored as a table under its name. It may limit itself by `once_per_fit` or `roles`.
    """

    def score(self, prediction: Prediction) -> float | ndarray:
        """Raise `Undefined`, or return NaN at some times, where there is no score."""


class Analysis(Protocol):
    """Optional: `reads`, the stored tables that it needs besides the replicates;
    `check(manifest)`, which may refuse a sweep before any work; and `next_jobs(sweep)`, which
    returns the sweep's jobs and any more that its results call for. Rounds follow until it adds
    none."""

    def run(self, sweep: "Sweep") -> Iterable["Finding"]: ...
