"""Estimate a population from a cohort.

A fitted model's own coefficients would give far too strong a signal. So they give only its
direction, and its strength is the one at which the same model, trained on simulated patients,
predicts as well as it does under cross-validation in the real ones. That is known only roughly,
so the result is a range of strengths.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.components.generators.lookalike.clinical import Covariates, covariates_by_center
from hetbench.components.generators.lookalike.evidence import (
    Evidence,
    concordance_in,
    error_without_signal,
    mean_concordance,
)
from hetbench.components.generators.lookalike.population import Center, Population
from hetbench.components.generators.outcomes import Margin
from hetbench.components.models.elastic_net import ElasticNet
from hetbench.components.models.linear import Strata, shortage
from hetbench.components.preprocessors.impute import Impute
from hetbench.components.validations.kfold import KFold
from hetbench.core.cohort import TIMED, Cohort, rows_by_label
from hetbench.core.contracts import Fit
from hetbench.core.errors import FitFailed, UserError
from hetbench.core.follow_up import supported_horizon
from hetbench.core.resampling import patients
from hetbench.numerics.copula import Factors, Quantiles, normal_scores

_FOLDS = 5
_REPEATS = 4
_SMALLEST_CENTER = 10
_SLOPES = (0.25, 0.5, 0.75, 1, 1.4, 2, 3, 5, 10)
_DRAWS = 8
_TEST_SIZE = 500


@dataclass(frozen=True, eq=False)
class Estimate:
    """A population whose signal has a direction but no strength yet, and the evidence for one."""

    population: Population
    scores: Cohort  # the real patients, as normal scores within center
    probe: ElasticNet
    evidence: Evidence  # the probe's C under cross-validation

    @classmethod
    def of(cls, cohort: Cohort) -> "Estimate":
        """It depends on the data alone, so that every seed samples the same population."""
        cohort, rng = usable(cohort), np.random.default_rng(0)
        _check(cohort)
        scores = as_scores(cohort)
        factors = Factors.of(scores.x)
        centers = _centers(cohort, covariates_by_center(scores, factors))
        strata: Strata = "study" if cohort.outcome.kind in TIMED and len(centers) > 1 else "none"
        probes = [ElasticNet(l1_ratio=r, folds=_FOLDS, strata=strata) for r in (0, 0.5)]
        concordances = [cross_validated(probe, scores, _REPEATS) for probe in probes]
        fits = [probe.fit(scores, rng) for probe in probes]
        weights = _fold_weights(scores, _REPEATS, np.random.default_rng(0))
        error = error_without_signal(scores, [np.flatnonzero(own == 0) for own in weights])
        # The better of two scores is partly luck, so the sparse probe must be clearly better.
        best = int(concordances[1] > concordances[0] + error and len(fits[1].signature) > 0)
        coefficients = np.zeros(len(cohort.features))
        coefficients[fits[best].columns] = fits[best].signature.coefficients
        effects = factors.effects_on_sources(
            coefficients if coefficients.any() else coefficients + 1
        )
        population = Population(
            cohort.features,
            factors,
            centers,
            effects / np.linalg.norm(effects),
            floor=float(cohort.x.min()),
            shift_sd=_spread_of_means(centers),
            clinical=cohort.clinical,
            blocks=cohort.blocks,
        )
        return cls(population, scores, probes[best], Evidence(concordances[best], error))

    def transfer(self) -> tuple[float, float]:
        """The mean C of single centers' fits: in held-out patients, and in the other centers."""
        rng, found = np.random.default_rng(0), []
        for rows in rows_by_label(self.scores.study).values():
            own = np.zeros(len(self.scores), dtype=bool)
            own[rows] = True
            center, others = self.scores.take(own), self.scores.take(~own)
            found += [
                (_concordance(fit, test), _concordance(fit, others), len(test))
                for fit, test in _fold_fits(self.probe, center, 2, rng)
            ]
        table = np.reshape(found, (-1, 3))
        table = table[np.isfinite(table).all(axis=1)]
        within, across = np.average(table[:, :2], 0, table[:, 2]) if len(table) else (0.5, 0.5)
        return float(within), float(across)

    def matching_slopes(self, concordances: ndarray, center_effects: float) -> ndarray:
        """The slopes at which the probe comes closest to each C in simulated patients."""
        size, slopes, reached = len(self.scores) * (_FOLDS - 1) // _FOLDS, [0.0], [0.5]
        for slope in _SLOPES:
            if reached[-1] >= concordances.max():
                break
            population = replace(self.population, slope=slope, center_effects=center_effects)
            trials = [self._trial(population, size, seed) for seed in range(_DRAWS)]
            if (mean := mean_concordance(trials)) > reached[-1]:
                slopes.append(slope)
                reached.append(mean)
        return np.interp(concordances, reached, slopes)

    def _trial(self, population: Population, size: int, seed: int) -> float:
        rng = np.random.default_rng(seed)
        centers = population.known_centers(rng)
        training, test = (
            population.draw(centers, n, rng, as_scores=True) for n in (size, _TEST_SIZE)
        )
        try:
            return _concordance(self.probe.fit(training, rng), test)
        except FitFailed:
            return 0.5


def usable(cohort: Cohort) -> Cohort:
    """One sample per patient, without gaps in the features."""
    cohort = cohort.take(np.sort(np.unique(patients(cohort), return_index=True)[1]))
    return cohort.with_values(Impute().fit(cohort)(cohort).x)


def as_scores(cohort: Cohort) -> Cohort:
    x = np.empty_like(cohort.x)
    for rows in rows_by_label(cohort.study).values():
        x[rows] = normal_scores(cohort.x[rows])
    return cohort.with_values(x)


def cross_validated(probe: ElasticNet, cohort: Cohort, repeats: int) -> float:
    fits = _fold_fits(probe, cohort, repeats, np.random.default_rng(0))
    return mean_concordance([_concordance(fit, test) for fit, test in fits])


def _fold_weights(cohort: Cohort, repeats: int, rng: Rng) -> ndarray:
    splits = KFold(folds=_FOLDS, repeats=repeats).splits(cohort, rng)
    return np.array([split.weights for split in splits])


def _fold_fits(
    probe: ElasticNet, cohort: Cohort, repeats: int, rng: Rng
) -> list[tuple[Fit, Cohort]]:
    """Each fit that succeeds, with the patients that it left out."""
    weights = _fold_weights(cohort, repeats, rng)
    fits = probe.fit_many(cohort, weights, rng.spawn(len(weights)))
    pairs = zip(fits, weights, strict=True)
    return [(fit, cohort.take(own == 0)) for fit, own in pairs if not isinstance(fit, FitFailed)]


def _concordance(fit: Fit, test: Cohort) -> float:
    return concordance_in(test, fit.score(test))


def _check(cohort: Cohort) -> None:
    if shortage(cohort.outcome, np.ones(len(cohort)), 2 * _FOLDS):
        raise UserError(
            f"generator=lookalike needs {2 * _FOLDS} events, or as many patients of each class, to "
            "learn a signal. Leave the data out, and state assumptions instead."
        )
    for name, rows in rows_by_label(cohort.study).items():
        if (size := len(cohort.samples[rows])) < _SMALLEST_CENTER:
            raise UserError(
                f"generator=lookalike: the study {name} has {size} patients, and at least "
                f"{_SMALLEST_CENTER} are needed to imitate it. Merge it with another, or drop it."
            )


def _spread_of_means(centers: tuple[Center, ...]) -> ndarray:
    """Between centers, beyond what sampling their patients explains."""
    seen = np.var([center.mean for center in centers], axis=0, ddof=min(len(centers) - 1, 1))
    sampling = np.mean([center.sd**2 / center.size for center in centers], axis=0)
    return np.sqrt(np.maximum(seen - sampling, 0))


def _centers(cohort: Cohort, covariates: dict[str, Covariates]) -> tuple[Center, ...]:
    horizon = supported_horizon(cohort) if cohort.outcome.kind in TIMED else None
    parts = {name: cohort.take(rows) for name, rows in rows_by_label(cohort.study).items()}
    return tuple(
        Center(
            name or "cohort",
            len(own),
            Quantiles.of(own.x),
            Margin.of(own.outcome, horizon),
            own.x.mean(axis=0),
            own.x.std(axis=0),
            covariates.get(name),
        )
        for name, own in parts.items()
    )
