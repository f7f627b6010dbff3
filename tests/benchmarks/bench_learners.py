"""Forests, boosted trees, stepwise selection, projections and SVMs, each beside its peers.

RSCRIPT must have randomForestSRC, ranger, gbm, pls and superpc. Each row of a forest also gives
both sides' concordance and Brier score in 1,000 new patients.
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import default_rng

from hetbench.components.models.gradient_boosting import GradientBoosting
from hetbench.components.models.pls import Pls
from hetbench.components.models.random_forest import RandomForest
from hetbench.components.models.stepwise import Stepwise
from hetbench.components.models.supervised_pca import SupervisedPca
from hetbench.components.models.svm import Svm
from hetbench.core.cohort import Cohort, Outcome, numbered
from tests.benchmarks.harness import Row, benchmark, cpu, in_r, race

HORIZON = 0.5
FRAMES = """library(survival); timed <- data.frame(x, time, status)
classes <- data.frame(x, status); options(rf.cores = 1, mc.cores = 1)"""


def patients(n, p, kind="survival", seed=0):
    """Eight latent factors and noise, of which ten features carry the signal; and true times."""
    rng = default_rng(seed)
    x = rng.normal(size=(n, 8)) @ rng.normal(0, 0.35, (8, p)) + rng.normal(size=(n, p))
    x /= x.std(axis=0)
    signal = x[:, :10].sum(axis=1) / x[:, :10].sum(axis=1).std()
    time, end = rng.exponential(size=n) / np.exp(signal), rng.exponential(1.5, n)
    outcome = Outcome.timed(np.minimum(time, end), time < end)
    if kind == "binary":
        outcome = Outcome.binary(time < HORIZON)
    return Cohort(x, numbered("f", p), numbered("s", n), outcome), time


def ours(model, cohort):
    """A new matrix each time, so that no fit finds the one before in a cache."""

    def seconds():
        return cpu(partial(model.fit, cohort.with_values(cohort.x.copy()), default_rng(0)))

    seconds()
    return lambda: np.median([seconds() for _ in range(3)])


def r_peer(package, code, cohort, **options):
    data = {"x": cohort.x, "time": cohort.outcome.value, "status": cohort.outcome.status}
    return lambda: in_r(f"library({package}); {FRAMES}", code, **data, **options)


def python_peer(estimator, cohort):
    from sksurv.util import Surv

    outcome = cohort.outcome
    binary = outcome.kind == "binary"
    target = outcome.event if binary else Surv.from_arrays(outcome.event, outcome.value)
    return lambda: cpu(lambda: estimator.fit(cohort.x, target))


def label(work, cohort):
    return f"{work}, {cohort.outcome.kind}, {len(cohort):,} × {len(cohort.features):,}"


def accuracy(score, risk, time):
    """Concordance and the Brier score at HORIZON, from uncensored times."""
    from scipy.stats import kendalltau

    concordance = 0.5 - kendalltau(time, score).statistic / 2
    return concordance, np.mean((risk - (time <= HORIZON)) ** 2)


def forest_src(training, test):
    """Its seconds, and its scores and risks for `test`."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "predicted.csv")
        fit = """fit <<- rfsrc(Surv(time, status) ~ ., timed, ntree = 100, perf.type = "none")"""
        afterwards = f"""reg.finalizer(globalenv(), function(...) {{
          new <- predict(fit, data.frame(test))
          risk <- 1 - new$survival[, findInterval({HORIZON}, new$time.interest)]
          write(rbind(new$predicted, risk), "{path.as_posix()}", 2)
        }}, onexit = TRUE)"""
        outcome = {"time": training.outcome.value, "status": training.outcome.status}
        setup = f"library(randomForestSRC); {FRAMES}; {afterwards}"
        seconds = in_r(setup, fit, warm=False, x=training.x, test=test.x, **outcome)
        return seconds, *np.loadtxt(path).T


def forest_row(n, p, seeds):
    """Each round draws new patients."""
    seconds, scores = [], []
    for seed in range(seeds):
        everyone, time = patients(n + 1000, p, seed=seed)
        training, test = everyone.take(slice(n)), everyone.take(slice(n, None))
        theirs, *predicted = forest_src(training, test)
        seconds.append((theirs, ours(RandomForest(), training)()))
        fit = RandomForest().fit(training, default_rng(seed))
        risk = fit.probability(test, np.array([HORIZON]))[:, 0]
        scores.append([accuracy(*predicted, time[n:]), accuracy(fit.score(test), risk, time[n:])])
    (their_c, their_brier), (c, brier) = np.mean(scores, axis=0)
    work = f"{label('Forest', training)} (C {c:.3f}, Brier {brier:.3f})"
    peer = f"randomForestSRC (C {their_c:.3f}, Brier {their_brier:.3f})"
    return Row(work, peer, *np.median(seconds, axis=0))


@benchmark
def forests():
    for n, p, seeds in ((300, 200, 5), (400, 7000, 3), (5000, 200, 1)):
        yield forest_row(n, p, seeds)
    for n, p in ((300, 200), (400, 7000)):
        cohort = patients(n, p, "binary")[0]
        code = """ranger(x = x, y = factor(status), num.trees = 100, min.node.size = 20,
            probability = TRUE, oob.error = FALSE, num.threads = 1)"""
        code = "if (is.null(colnames(x))) colnames(x) <<- seq_len(ncol(x)); " + code
        theirs = r_peer("ranger", code, cohort, times=3)
        yield race(label("Forest", cohort), "ranger", theirs, ours(RandomForest(), cohort), 1)


@benchmark
def boosted_trees():
    """gbm tries every feature at every node, so here hetbench does too."""
    from sksurv.ensemble import GradientBoostingSurvivalAnalysis

    stumps = GradientBoosting(max_depth=1, max_features=None)
    for kind, y, family in (
        ("survival", "Surv(time, status)", "coxph"),
        ("binary", "status", "bernoulli"),
    ):
        for n, p in ((300, 200), (400, 7000)):
            cohort = patients(n, p, kind)[0]
            code = f"""gbm.fit(x, {y}, distribution = "{family}", n.trees = 100, shrinkage = 0.05,
                bag.fraction = 1, n.minobsinnode = 1, verbose = FALSE, keep.data = FALSE)"""
            theirs = r_peer("gbm", code, cohort, warm=p < 1000)
            yield race(label("Boosted stumps", cohort), "gbm", theirs, ours(stumps, cohort), 1)
    cohort = patients(300, 200)[0]
    peer = GradientBoostingSurvivalAnalysis(learning_rate=0.05, max_depth=2, max_features="sqrt")
    sides = python_peer(peer, cohort), ours(GradientBoosting(), cohort)
    yield race(label("Boosted trees", cohort), "scikit-survival", *sides)


@benchmark
def stepwise_selection():
    for kind, start in (
        ("survival", "coxph(Surv(time, status) ~ ., timed)"),
        ("binary", "glm(status ~ ., binomial, classes)"),
    ):
        cohort = patients(300, 30, kind)[0]
        theirs = r_peer("stats", f"step({start}, trace = 0)", cohort, warm=False)
        yield race(label("Stepwise", cohort), "step", theirs, ours(Stepwise(), cohort), 1)


@benchmark
def projections():
    """One fit of a given size on both sides, without cross-validation."""
    pls = """response <- residuals(coxph(Surv(time, status) ~ 1), "deviance")
        parts <- kernelpls.fit(scale(x), as.matrix(response), 3)$scores
        coxph(Surv(time, status) ~ unclass(parts))"""
    superpc = """data <- list(x = t(x), y = time, censoring.status = status)
        trained <- superpc.train(data, "survival")
        threshold <- sort(abs(trained$feature.scores), decreasing = TRUE)[50]
        coxph(Surv(time, status) ~ superpc.predict(trained, data, data, threshold, 1)$v.pred)"""
    for n, p in ((300, 200), (400, 7000)):
        cohort = patients(n, p)[0]
        for work, package, code, model in (
            ("Partial least squares", "pls", pls, Pls(components=3, calibrate=False)),
            ("Supervised components", "superpc", superpc, SupervisedPca(keep=50, calibrate=False)),
        ):
            theirs = r_peer(package, code, cohort, times=10 if p < 1000 else 1)
            yield race(label(work, cohort), package, theirs, ours(model, cohort), 1)


@benchmark
def support_vector_machines():
    """Without calibration, which the peers lack."""
    from sklearn.svm import LinearSVC
    from sksurv.svm import FastSurvivalSVM

    for kind, peer, estimator in (
        ("survival", "scikit-survival", FastSurvivalSVM(0.001, max_iter=100)),
        ("binary", "liblinear", LinearSVC(C=0.0005)),
    ):
        for n, p in ((300, 200), (400, 7000), (5000, 200)):
            cohort = patients(n, p, kind)[0]
            sides = python_peer(estimator, cohort), ours(Svm(calibrate=False), cohort)
            yield race(label("SVM", cohort), peer, *sides)
