from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.components.models.linear import LinearFit, convergence_notes
from hetbench.components.models.standardized import Standardized
from hetbench.core.cohort import TIMED, Cohort
from hetbench.core.component import Count, Folds, Positive, component
from hetbench.core.contracts import Model
from hetbench.numerics import svm
from hetbench.numerics.likelihoods import CoxLikelihood, Likelihood


@component("model", "svm")
class Svm(Model):
    """A linear support vector machine on standardized features: ranking for a time to an event.

    A Cox or logistic regression on its score gives the formula its scale, and probabilities.

    alpha: the weight of the squared hinge loss against the penalty. Smaller shrinks more.
    max_iter: the most Newton steps.
    calibrate: fit that regression to cross-validated scores, rather than to the training scores.
    folds: for calibrating.
    """

    alpha: Positive = 0.001
    max_iter: Count = 100
    calibrate: bool = True
    folds: Folds = 5

    outcomes = {"binary", *TIMED}
    provides = {"signature", "probability"}
    tunes = False

    def fit(self, cohort: Cohort, rng: Rng) -> LinearFit:
        data = Standardized(cohort)
        fits = 1 + self.folds if self.calibrate else 1
        passes = svm.RANKING_PASSES if cohort.outcome.kind in TIMED else svm.MARGIN_PASSES
        columns, expand = svm.reduced(data.columns, fits * passes)
        weights, converged = self._solve(columns, data.likelihood)

        def refit(columns: ndarray, likelihood: Likelihood) -> ndarray:
            return self._solve(columns, likelihood)[0][None]

        if self.calibrate:
            score = data.held_out_scores(refit, self.folds, rng, columns)[0]
        else:
            score = weights @ columns
        return data.calibrated_fit(expand(weights), score, notes=convergence_notes(converged))

    def _solve(self, columns: ndarray, likelihood: Likelihood) -> tuple[ndarray, bool]:
        loss: svm.Loss
        if isinstance(likelihood, CoxLikelihood):
            loss = svm.RankingLoss(likelihood.timeline.time, likelihood.timeline.status)
        else:
            loss = svm.MarginLoss(likelihood.event)
        return svm.solve(columns, loss, self.alpha, self.max_iter)
