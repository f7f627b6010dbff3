"""Models and preprocessors beside their peers, on random shapes, to find where a lead is small.

    python -m tests.benchmarks.random_shapes [--seed 1] [--minutes 5] [--values 2.5e7] [NAME ...]

The methods take turns, each with a new cohort: 50 to 50,000 samples and 10 to 450,000 features,
log-uniform; strong or weak signal; normal or 0/1 features; distinct or tied times. A peer is
stopped once it has taken ten times as long. The last lines give each method's smallest lead.
RSCRIPT, which may list several separated by commas, must have the peers' R packages.
"""

import argparse
import itertools
import multiprocessing
import subprocess
import tempfile
import time
import warnings
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np
import psutil
from sklearn import ensemble, feature_selection, impute, preprocessing, svm
from sksurv.ensemble import GradientBoostingSurvivalAnalysis
from sksurv.svm import FastSurvivalSVM
from sksurv.util import Surv
from threadpoolctl import threadpool_limits

from hetbench.core.cohort import Cohort, Outcome, numbered
from hetbench.core.registry import Registry
from tests.benchmarks.harness import RSCRIPT, Row, cpu

PATIENCE = 10
SHORTEST = 0.1  # seconds; quicker work is repeated


@dataclass
class Contest:
    """`theirs` is a function of the cohort, or R code for the package `peer`."""

    name: str
    kind: str
    peer: str
    theirs: object
    settings: dict = field(default_factory=dict)
    most_features: object = lambda n: np.inf


def fitting(estimator):
    def fit(cohort):
        outcome = cohort.outcome
        timed = outcome.kind == "survival"
        estimator.fit(
            cohort.x, Surv.from_arrays(outcome.event, outcome.value) if timed else outcome.event
        )

    return fit


def transforming(estimator):
    return lambda cohort: estimator.fit_transform(cohort.x, cohort.outcome.value)


def thinned(cohort):
    """In blocks, since all pairs at once would not fit in memory."""
    means = cohort.x.mean(axis=0)
    z = preprocessing.scale(cohort.x[:, np.argsort(-means)[: np.sum(means >= 0.1)]])
    for start in range(0, z.shape[1], 512):
        np.tril(z[:, start : start + 512].T @ z[:, : start + 512], start - 1).max(axis=1)


COX = """cox <- function(j) coxph.fit(x[, j, drop = FALSE], y, NULL, NULL, NULL, coxph.control(),
    NULL, "efron", NULL, resid = FALSE);"""
EACH = f"{COX} z <- sapply(1:ncol(x), function(j) with(cox(j), coefficients / sqrt(var)));"
FILTER = f"""{EACH} p <- 2 * pnorm(-abs(z))
    for (k in unique(findInterval(1:20 / 2000, sort(p)))) if (k) cox(order(p)[1:min(k, nrow(x))])"""
PLS = """response <- residuals(coxph(y ~ 1), "deviance")
    coxph(y ~ unclass(kernelpls.fit(scale(x), as.matrix(response), 3)$scores))"""
SUPERPC = """data <- list(x = turned, y = time, censoring.status = status)
    trained <- superpc.train(data, "survival")
    threshold <- sort(abs(trained$feature.scores), decreasing = TRUE)[8]
    coxph(y ~ superpc.predict(trained, data, data, threshold, 1)$v.pred)"""
RANGER = """ranger(x = x, y = factor(status), num.trees = 100, min.node.size = 20,
    probability = TRUE, oob.error = FALSE, num.threads = 1)"""
RFSRC = """rfsrc(Surv(time, status) ~ ., data.frame(x, time, status), 100, perf.type = "none")"""
STEP = "step(coxph(Surv(time, status) ~ ., data.frame(x, time, status)), trace = 0)"
MEDIAN = "m <- colMedians(turned); turned - rep(m - mean(m), each = nrow(turned))"
TREES = {"learning_rate": 0.05, "max_depth": 2, "max_features": "sqrt"}
PLAIN, SKLEARN, SKSURV = {"calibrate": False}, "scikit-learn", "scikit-survival"
CONTESTS = [
    Contest("svm", "binary", "liblinear", fitting(svm.LinearSVC(C=0.0005)), PLAIN),
    Contest("svm", "survival", SKSURV, fitting(FastSurvivalSVM(0.001, max_iter=100)), PLAIN),
    Contest(
        "cox", "survival", "survival", "coxph(y ~ x)", most_features=lambda n: min(n / 5, 1000)
    ),
    Contest("per_feature_cox", "survival", "survival", EACH),
    Contest("mas_o_menos", "survival", "survival", EACH),
    Contest("univariate_filter", "survival", "survival", FILTER),
    Contest("stepwise", "survival", "survival", STEP, most_features=lambda n: min(n / 5, 40)),
    Contest("cox_boost", "survival", "CoxBoost", "CoxBoost(time, status, x)"),
    Contest("pls", "survival", "pls", PLS, PLAIN | {"components": 3}),
    Contest("supervised_pca", "survival", "superpc", SUPERPC, PLAIN | {"keep": 8}),
    Contest("random_forest", "binary", "ranger", RANGER),
    Contest("random_forest", "survival", "randomForestSRC", RFSRC),
    Contest(
        "gradient_boosting",
        "binary",
        SKLEARN,
        fitting(ensemble.GradientBoostingClassifier(**TREES)),
    ),
    Contest(
        "gradient_boosting", "survival", SKSURV, fitting(GradientBoostingSurvivalAnalysis(**TREES))
    ),
    Contest(
        "standardize_features", "binary", SKLEARN, transforming(preprocessing.StandardScaler())
    ),
    Contest("impute", "binary", SKLEARN, transforming(impute.SimpleImputer())),
    Contest(
        "univariate_screen",
        "binary",
        SKLEARN,
        transforming(feature_selection.SelectKBest()),
        {"keep": 10},
    ),
    Contest("univariate_screen", "survival", "survival", EACH),
    Contest("abundance_filter", "binary", "numpy", thinned, {"minimum": 0.1}, lambda n: 50_000),
    Contest("median", "binary", "matrixStats", MEDIAN),
    Contest("quantile", "binary", "limma", "normalizeQuantiles(turned)"),
    Contest("combat", "binary", "sva", "ComBat(turned, 1:nrow(x) %% 3)"),
]


def draw_cohort(contest, most_values, rng):
    """A cohort with eight latent factors, and its description."""
    n, p = most_values, most_values
    while n * p > most_values or p > contest.most_features(n):
        n, p = np.exp(rng.uniform(np.log([50, 10]), np.log([50_000, 450_000]))).astype(int)
    strong, indicators, tied = rng.random(3) < [0.5, 0.25, 0.25]
    x = rng.normal(size=(n, 8)) @ rng.normal(0, 0.35, (8, p)) + rng.normal(size=(n, p))
    x = 1.0 * (x > 1) if indicators else x + 1
    risk = preprocessing.scale(x[:, :10].sum(axis=1)) * (1.5 if strong else 0.2)
    death, end = rng.exponential(size=n) / np.exp(risk), rng.exponential(2, n)
    seen = np.ceil(8 * np.minimum(death, end).clip(max=1)) if tied else np.minimum(death, end)
    timed = contest.kind == "survival"
    outcome = Outcome.timed(seen, death < end) if timed else Outcome.binary(death < 0.6)
    if contest.name == "impute":
        x[rng.random(x.shape) < 0.02] = np.nan
    traits = {"strong": strong, "weak": not strong, "0/1": indicators, "ties": tied and timed}
    words = ", ".join([f"{n:,} × {p:,}", *(word for word, holds in traits.items() if holds)])
    return Cohort(x, numbered("f", p), numbered("s", n), outcome, batch=np.arange(n) % 3), words


def repeated(work):
    first = cpu(work)
    return first if first > SHORTEST else cpu(work, int(SHORTEST / max(first, 1e-4)) + 1)


def our_seconds(contest, cohort, classes):
    """A new view of the matrix each time, so that no fit finds its layout in a cache."""
    if model := classes["model"].get(contest.name):
        method, rng = model(**contest.settings), np.random.default_rng(0)
        return repeated(lambda: method.fit(cohort.with_values(cohort.x.view()), rng))
    step = classes["preprocessor"][contest.name](**contest.settings)
    return repeated(lambda: step.fit(cohort)(cohort))


def is_stopped(pid, limit):
    """Wait for a child to finish, or end it after `limit` more seconds of CPU."""
    child = psutil.Process(pid)
    deadline = sum(child.cpu_times()[:2]) + limit
    while child.status() != psutil.STATUS_ZOMBIE:
        if sum(child.cpu_times()[:2]) > deadline:
            child.kill()
            return True
        time.sleep(0.02)
    return False


def python_seconds(work, limit):
    """Infinite if it was stopped. It runs in a forked process."""
    context = multiprocessing.get_context("fork")
    seconds = context.Value("d", np.inf)

    def attempt():
        seconds.value = repeated(work)

    (child := context.Process(target=attempt)).start()
    stopped = is_stopped(child.pid, limit)
    child.join()
    if child.exitcode and not stopped:
        raise RuntimeError("the peer failed")
    return seconds.value


@cache
def rscript_with(package):
    for rscript in RSCRIPT.split(","):
        ask = [rscript, "-e", f'cat(system.file(package = "{package}"))']
        if subprocess.run(ask, capture_output=True).stdout:
            return rscript
    raise RuntimeError(f"no Rscript has {package}")


R_TIMER = """
suppressMessages({{ library(survival); library({package}) }}); options(rf.cores = 1, warn = -1)
values <- matrix(readBin("{file}", "double", {n} * ({p} + 2)), {n})
time <- values[, 1]; status <- values[, 2]; y <- Surv(time, status)
x <- values[, -(1:2)]; colnames(x) <- paste0("f", 1:{p}); turned <- t(x)
work <- function() {{ {code} }}
spent <- function(k) sum(system.time(for (i in 1:k) work(), gcFirst = FALSE)[1:2]) / k
invisible(gc()); cat("ready\\n"); flush(stdout())
if ((first <- spent(1)) < {shortest}) first <- spent({shortest} %/% max(first, 1e-3) + 1)
cat("\\n", first)
"""


def r_seconds(contest, cohort, limit):
    n, p = cohort.x.shape
    with tempfile.TemporaryDirectory() as folder:
        file, script = Path(folder, "values"), Path(folder, "peer.R")
        np.vstack([cohort.outcome.value, cohort.outcome.status, cohort.x.T]).tofile(file)
        facts = {"package": contest.peer, "code": contest.theirs, "n": n, "p": p}
        script.write_text(R_TIMER.format(file=file.as_posix(), shortest=SHORTEST, **facts))
        command = [rscript_with(contest.peer), script]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as peer:
            peer.stdout.readline()
            if is_stopped(peer.pid, limit + SHORTEST):  # R's clock is coarser
                return np.inf
            answer = peer.stdout.read()
            if peer.wait():
                raise RuntimeError("the peer failed")
            return float(answer.split()[-1])


def race(contest, most_values, rng, classes):
    cohort, words = draw_cohort(contest, most_values, rng)
    ours = our_seconds(contest, cohort, classes)
    limit = PATIENCE * ours + 3 * SHORTEST
    if isinstance(contest.theirs, str):
        theirs = r_seconds(contest, cohort, limit)
    else:
        theirs = python_seconds(lambda: contest.theirs(cohort), limit)
    peer = contest.peer if np.isfinite(theirs) else f"{contest.peer}, stopped"
    work = f"`{contest.name}`, {contest.kind}; {words}"
    return Row(work, peer, theirs if np.isfinite(theirs) else PATIENCE * ours, ours)


def main(options):
    classes, rng = Registry.discover().classes, np.random.default_rng(options.seed)
    contests = [own for own in CONTESTS if own.name in (options.names or [own.name])]
    for contest in contests:  # to compile and import
        our_seconds(contest, small := draw_cohort(contest, 2000, rng)[0], classes)
        if callable(contest.theirs):
            contest.theirs(small)
    rows, end = {}, time.monotonic() + 60 * options.minutes
    for contest in itertools.takewhile(lambda _: time.monotonic() < end, itertools.cycle(contests)):
        try:
            print(row := race(contest, options.values, rng, classes), flush=True)
            rows.setdefault((contest.name, contest.kind), []).append(row)
        except RuntimeError as error:
            print(f"{contest.name} against {contest.peer}: {error}", flush=True)
    print("\nThe smallest leads:")
    for own in rows.values():
        print(min(own, key=lambda row: row.theirs / row.ours), f"of {len(own)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--values", type=float, default=2.5e7, help="the most in one matrix")
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main(parser.parse_args())
