import numpy as np
from sksurv import metrics
from sksurv.linear_model import CoxnetSurvivalAnalysis
from sksurv.util import Surv

from hetbench.components.generators.transcriptome import Transcriptome
from hetbench.components.metrics.brier import Brier
from hetbench.components.metrics.concordance import Concordance
from hetbench.components.metrics.dynamic_auc import DynamicAuc
from hetbench.components.models.elastic_net import ElasticNet
from hetbench.core.cohort import Outcome
from hetbench.core.prediction import Prediction
from hetbench.core.streams import Streams
from tests.benchmarks.harness import Row, benchmark, cpu, in_python, in_r, race, through_cli

ADELIE = """
import adelie as ad
x = np.asfortranarray((x - x.mean(axis=0)) / x.std(axis=0))
def work():
    for fold in range(-1, 10):
        weights = 1.0 * (np.arange(len(x)) % 10 != fold)
        glm = ad.glm.cox(np.zeros(len(x)), time, status, weights=weights / weights.sum())
        ad.grpnet(x, glm, alpha=0.95, intercept=False, early_exit=False,
                  progress_bar=False, n_threads=1)
"""
# The paper's five validations, for one l1 ratio.
R_VALIDATIONS = """
y <- Surv(time, status); n <- length(time)
tune <- function(rows, folds) cv.glmnet(x[rows, ], y[rows], family = "cox",
  alpha = 0.95, nfolds = folds, type.measure = "C")
score <- function(fit, rows, ...)
  concordance(y[rows] ~ predict(fit, x[rows, ], ...), reverse = TRUE)
refit <- function(rows, test)
  score(glmnet(x[rows, ], y[rows], family = "cox", alpha = 0.95, lambda = best), test)
best <- tune(1:n, 10)$lambda.1se
"""


def transcriptome(n):
    generator = Transcriptome(n=n)
    draw = generator.draw(generator.setup(None, np.random.default_rng(0)), Streams(1, 0))
    cohort = draw.train["training"]
    return cohort, {"x": cohort.x, "time": cohort.outcome.value, "status": cohort.outcome.status}


def our_fit(cohort, **settings):
    ElasticNet(**settings).fit(cohort.with_features(np.arange(50)), np.random.default_rng(0))
    fresh = cohort.with_values(cohort.x.copy())  # so that no layout is cached
    return cpu(lambda: ElasticNet(**settings).fit(fresh, np.random.default_rng(0)))


@benchmark
def cox_lasso_path():
    cohort, arrays = transcriptome(500)
    yield race(
        "Cox elastic net, 10-fold CV, 500 × 15,004, whole path, l1 ratio 0.95",
        "11 adelie paths",
        lambda: in_python(ADELIE, **arrays),
        lambda: our_fit(cohort, l1_ratio=0.95, full_path=True),
        rounds=1,
    )


@benchmark
def cox_ridge_path():
    cohort, arrays = transcriptome(500)
    y, x = (
        Surv.from_arrays(arrays["status"], arrays["time"]),
        (cohort.x - cohort.x.mean(0)) / cohort.x.std(0),
    )
    folds = [np.arange(len(x)) % 10 != fold for fold in range(-1, 10)]
    yield race(
        "The same, l1 ratio 0.05",
        "11 scikit-survival paths",
        lambda: cpu(lambda: [CoxnetSurvivalAnalysis(l1_ratio=0.05).fit(x[k], y[k]) for k in folds]),
        lambda: our_fit(cohort, l1_ratio=0.05, full_path=True),
        rounds=1,
    )


@benchmark
def cox_stopping():
    cohort, arrays = transcriptome(500)
    call = 'cv.glmnet(x, Surv(time, status), family = "cox", alpha = 0.95)'
    yield race(
        "The same, l1 ratio 0.95, default stopping",
        "cv.glmnet",
        lambda: in_r("library(glmnet); library(survival)", call, warm=False, **arrays),
        lambda: our_fit(cohort, l1_ratio=0.95),
        rounds=1,
    )


@benchmark
def validation_replicate():
    """R's time is projected from one tuning, 5 of 151 refits and 1 of 25 nested fits."""
    for n, replicates in ((100, 6), (500, 1)):
        _, arrays = transcriptome(n)
        setup = "library(glmnet); library(survival)"
        timed = f"""{R_VALIDATIONS}
        lap <- function(code) sum(system.time(code)[1:2]); rows <- sample(n, 0.8 * n)
        extra <<- 150 * lap(for (b in 1:5)
          refit(if (b < 3) rows else sample(n, replace = TRUE), 1:n)) / 5 +
          24 * lap(score(tune(rows, 5), -rows, s = "lambda.1se"))"""
        study = [
            "experiment=internal_validation",
            "model=elastic_net",
            "model.l1_ratio=0.95",
            f"generator.n={n}",
        ]
        ours = through_cli(*study, f"replicates={replicates + 2}") - through_cli(
            *study, "replicates=2"
        )
        theirs = in_r(setup, timed, warm=False, **arrays)
        yield Row(
            f"An `internal_validation` replicate, n = {n}, l1 ratio 0.95",
            "R with glmnet",
            theirs,
            ours / replicates,
        )


class FixedRisk:
    def __init__(self, risk):
        self.probability = lambda samples, times: risk


@benchmark
def survival_metrics():
    for n in (100, 1000, 10_000):
        yield from _metric_rows(n)


def _metric_rows(n):
    rng, times = np.random.default_rng(0), np.linspace(0.1, 1, 20)
    score, end = rng.normal(size=n), rng.exponential(2, size=n)
    time = rng.exponential(size=n) / np.exp(score)
    status, time = time < end, np.minimum(time, end)
    y, risk = Surv.from_arrays(status, time), -np.expm1(-np.outer(np.exp(score), times))
    survival, repeats = 1 - risk, max(10_000 // n, 1)
    peers = {
        "Concordance": (
            Concordance(),
            lambda: metrics.concordance_index_censored(status, time, score),
        ),
        "AUC at 20 times": (
            DynamicAuc(times=times),
            lambda: metrics.cumulative_dynamic_auc(y, y, score, times),
        ),
        "Brier curve at 20 times": (
            Brier(times=times),
            lambda: metrics.brier_score(y, y, survival, times),
        ),
    }
    for name, (metric, peer) in peers.items():

        def ours(metric=metric):
            metric.score(Prediction(score, Outcome("survival", time, status), fit=FixedRisk(risk)))

        ours()
        yield race(
            f"{name}, n = {n:,}",
            "scikit-survival",
            lambda peer=peer: cpu(peer, repeats),
            lambda: cpu(ours, 10 * repeats),
        )
