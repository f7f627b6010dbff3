"""How often a frozen model's intervals hold the truth. Run it with python -m."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
from scipy.special import expit

from hetbench.components.metrics.brier import Brier
from hetbench.components.metrics.concordance import Auc, Concordance, UnoConcordance
from hetbench.components.metrics.dynamic_auc import DynamicAuc
from hetbench.components.metrics.observed_expected import ObservedExpected
from hetbench.core.cohort import Outcome
from hetbench.core.inference.frozen import across_studies, measure
from hetbench.core.inference.scales import Scale
from hetbench.core.prediction import Prediction

TIMES = (3.0,)
_TIMED = [Concordance(), DynamicAuc(times=TIMES), Brier(times=TIMES), ObservedExpected(times=TIMES)]
METRICS = {
    "survival": [*_TIMED, UnoConcordance(horizon=3)],
    "competing": _TIMED,
    "binary": [Auc(), Brier(), ObservedExpected()],
}


def two_models(kind, n, signal, rng):
    """Predictions for one study by the risk factor, and by a noisy copy of it."""
    factor = rng.normal(size=n)
    if kind == "binary":
        outcome = Outcome.binary(rng.random(n) < expit(signal * factor - 0.7))
    else:
        ends = [rng.uniform(0, 12, n), rng.exponential(8 * np.exp(-signal * factor))]
        if kind == "competing":
            ends.append(rng.exponential(12, n))
        outcome = Outcome(kind, np.min(ends, axis=0), np.argmin(ends, axis=0))
    return [_predicted(score, outcome) for score in (factor, factor + rng.normal(size=n))]


def _predicted(score, outcome):
    def probability(samples, times):
        if times is None:
            return expit(score / 2 - 0.7)
        return -np.expm1(-np.outer(np.exp(score / 2), times / 8))

    return Prediction(score, outcome, fit=SimpleNamespace(probability=probability))


def coverage(metric, kind, n, signal, studies=1, trials=400):
    """The shares of the intervals given that hold the score, and the two models' difference."""
    rng = np.random.default_rng(0)
    first, second = (np.sum(metric.score(p)) for p in two_models(kind, 200_000, signal, rng))
    names, held = [str(study) for study in range(studies)], []

    def holds(truth, estimates, influences, scale):
        errors = np.linalg.norm(influences, axis=(1, 2))
        row = across_studies(names, estimates[:, 0], errors, scale).iloc[-1]
        return np.nan if np.isnan(row.ci_low) else row.ci_low <= truth <= row.ci_high

    for _ in range(trials):
        found = [[measure(metric, p) for p in two_models(kind, n, signal, rng)] for _ in names]
        values = np.array([[model.estimates for model in study] for study in found])
        moves = np.array([[model.influences for model in study] for study in found])
        score = holds(first, values[:, 0], moves[:, 0], Scale(*metric.bounds))
        gap = holds(second - first, values[:, 1] - values[:, 0], moves[:, 1] - moves[:, 0], Scale())
        held.append((score, gap))
    return np.nanmean(np.array(held, dtype=float), axis=0)


if __name__ == "__main__":
    designs = [(40, 1, 1), (150, 0, 1), (150, 1, 1), (60, 1, 3), (60, 1, 10)]
    rows = [
        (kind, metric.component_name, *design, *coverage(metric, kind, *design))
        for kind, metrics in METRICS.items()
        for metric in metrics
        for design in designs
        if design[2] == 1 or hasattr(metric, "influence")  # the jackknife is slow
    ]
    columns = ["outcome", "metric", "patients", "signal", "studies", "score", "difference"]
    table = pd.DataFrame(rows, columns=columns)
    print(table.round(3).to_string(index=False), table[columns[-2:]].describe(), sep="\n")
