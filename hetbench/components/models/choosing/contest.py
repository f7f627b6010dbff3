"""Score many recipes on the same held-out samples."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy import ndarray

from hetbench.components.models.no_covariates import NoCovariates
from hetbench.core.attempt import Attempt, Guard, Remark
from hetbench.core.cohort import Cohort, rows_by_label
from hetbench.core.contracts import Fit, Metric, importances_of, signature_of
from hetbench.core.errors import FitFailed, Undefined
from hetbench.core.inference.best import could_be_best
from hetbench.core.pipeline import Pipeline, PipelineFit
from hetbench.core.prediction import Prediction
from hetbench.core.resampling import Split
from hetbench.core.training import KeyedRecipe, Trained, Trainer

# Where a recipe cannot be fitted or scored, it predicts the same for everyone.
_STAND_IN = KeyedRecipe.of(Pipeline(model=NoCovariates()))


@dataclass(frozen=True, eq=False)
class Round:
    """Every recipe's result on one study's part of a test set. `influences` is recipes × its
    samples."""

    study: str
    weight: float
    scores: ndarray
    influences: ndarray | None
    sizes: ndarray  # how many features each fit uses
    failed: ndarray


@dataclass(frozen=True, eq=False)
class Contest:
    names: list[str]
    metric: Metric
    rounds: list[Round]
    setbacks: tuple[Remark, ...]  # why some recipe had no score in some round

    @cached_property
    def scores(self) -> ndarray:
        """Each recipe's mean over the test sets."""
        return self._shares @ np.array([played.scores for played in self.rounds])

    @cached_property
    def by_study(self) -> dict[str, ndarray]:
        """`scores` in each study."""
        studies = sorted({played.study for played in self.rounds})
        own = {name: [played for played in self.rounds if played.study == name] for name in studies}
        return {name: replace(self, rounds=rounds).scores for name, rounds in own.items()}

    @cached_property
    def sizes(self) -> ndarray:
        return np.mean([played.sizes for played in self.rounds], axis=0)

    @cached_property
    def failures(self) -> ndarray:
        return np.sum([played.failed for played in self.rounds], axis=0)

    @cached_property
    def by_score(self) -> ndarray:
        """The recipes' positions, best first. Of equals, that with fewer features comes first."""
        return np.lexsort((self.sizes, -self._merits))

    @cached_property
    def tied(self) -> ndarray | None:
        """Which recipes cannot be told from the best; None if the metric has no standard error."""
        if self.metric.influence is None:
            return None
        shares = zip(self._shares, self.rounds, strict=True)
        influences = np.hstack([share * played.influences for share, played in shares])
        known = np.isfinite(self._merits) & np.isfinite(influences).all(axis=1)
        tied = np.isfinite(self._merits)
        if known.any():
            tied[known] = could_be_best(self._merits[known], influences[known])
        return tied

    @cached_property
    def by_simplicity(self) -> ndarray:
        """First the `tied` recipes, from the fewest features up; then the others, by score.

        One that mostly fails, or mostly selects nothing, is simple only in name: it comes later.
        """
        tied = np.zeros(len(self.names), dtype=bool) if self.tied is None else self.tied
        sizes = np.where(tied & (self.sizes >= 1), self.sizes.round(), np.inf)
        return np.lexsort((-self._merits, sizes, ~tied))

    @property
    def _shares(self) -> ndarray:
        weights = np.array([played.weight for played in self.rounds])
        return weights / weights.sum()

    @property
    def _merits(self) -> ndarray:
        merits = self.scores if self.metric.direction == "higher" else -self.scores
        return np.where(np.isnan(merits), -np.inf, merits)


def hold_contest(
    recipes: Mapping[str, KeyedRecipe], trainer: Trainer, splits: Sequence[Split], metric: Metric
) -> Contest:
    """Raises `FitFailed` if no test set can tell the recipes apart."""
    entrants, rounds, setbacks = [*recipes.values(), _STAND_IN], [], []
    splits = [split for split in splits if split.weights.any()]
    results = trainer.train(entrants, [split.weights for split in splits])
    with Guard() as guard:
        for split, trained in zip(splits, results, strict=True):
            *fits, stand_in = map(fitted, entrants, trained)
            for study, rows in _test_sets(split, trainer.cohort):
                judge = _Judge(metric, trainer.cohort, rows)
                verdicts = [guard.run(judge.verdict, f.value) if f.ok else f for f in fits]
                setbacks += [verdict for verdict in verdicts if not verdict.ok]
                if any(verdict.ok for verdict in verdicts):
                    default = guard.run(judge.verdict, stand_in.value)
                    rounds.append(judge.round(study, verdicts, default))
    if not rounds:
        reason = setbacks[0].reason if setbacks else "no samples are left to train on"
        crashed = setbacks and setbacks[0].state == "crashed"
        raise (RuntimeError if crashed else FitFailed)(f"no candidate could be scored: {reason}")
    reasons = dict.fromkeys(Remark(attempt.state, attempt.reason) for attempt in setbacks)
    return Contest(list(recipes), metric, rounds, tuple(reasons))


def _test_sets(split: Split, cohort: Cohort) -> Iterator[tuple[str, ndarray]]:
    """The rows of each study in each test."""
    for rows in (test.rows for test in split.tests if test.rows is not None and len(test.rows)):
        studies = rows_by_label(None if cohort.study is None else cohort.study[rows])
        yield from ((name, rows[own]) for name, own in studies.items())


def fitted(recipe: KeyedRecipe, trained: Trained) -> Attempt:
    """The attempt, with a fit that takes samples as they are before the recipe's steps."""
    if not trained.attempt.ok:
        return trained.attempt
    return replace(trained.attempt, value=trained.with_steps(recipe))


def features_used(fit: Fit, offered: ndarray) -> ndarray:
    """All that it was `offered`, unless it has a signature or importances."""
    if (signature := signature_of(fit)) is not None:
        return signature.features
    importances = importances_of(fit)
    return offered if importances is None else np.array(list(importances), dtype=str)


@dataclass(frozen=True, eq=False)
class _Verdict:
    score: float
    influence: Any
    size: int
    weight: float = 0.0


class _Judge:
    """Scores fits on one test set. A curve counts by its mean over time."""

    def __init__(self, metric: Metric, cohort: Cohort, rows: ndarray) -> None:
        self._metric, self._cohort, self._rows = metric, cohort, rows
        self._test = cohort.take(rows)
        self._blind = self._test.blind()

    def verdict(self, fit: PipelineFit) -> _Verdict:
        samples, test, metric = fit.transform(self._blind), self._test, self._metric
        risks = np.asarray(fit.fit.score(samples), dtype=float)
        if not np.isfinite(risks).all():
            raise FitFailed("the model's scores are not all finite")
        prediction = Prediction(
            risks, test.outcome, test.study, fit.fit, samples, origin=self._cohort
        )
        score, influence = float(np.mean(metric.score(prediction))), None
        if np.isnan(score):
            raise Undefined(metric.undefined_reason)
        if metric.influence is not None:
            influence = metric.influence(prediction).reshape(len(test), -1).mean(axis=1)
        size = len(features_used(fit.fit, samples.features))
        return _Verdict(score, influence, size, float(np.mean(metric.study_weight(prediction))))

    def round(self, study: str, attempts: list[Attempt], default: Attempt) -> Round:
        lost = default.value or _Verdict(np.nan, np.full(len(self._rows), np.nan), 0)
        verdicts = [attempt.value or lost for attempt in attempts]
        has_influence = self._metric.influence is not None
        return Round(
            study,
            max(verdict.weight for verdict in verdicts),
            np.array([verdict.score for verdict in verdicts]),
            np.array([verdict.influence for verdict in verdicts]) if has_influence else None,
            np.array([verdict.size for verdict in verdicts]),
            np.array([not attempt.ok for attempt in attempts]),
        )
