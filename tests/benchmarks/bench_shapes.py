"""Every component beside its fastest peer, on shapes that nothing was tuned to.

Each benchmark prints all its shapes to standard error, and yields the one with the smallest lead.
HETBENCH_DATA adds a real cohort, whose features are correlated.
"""

import os
import sys
import tempfile
import warnings
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from pyarrow import csv
from sklearn import feature_selection, impute, metrics, preprocessing

from hetbench.components.data.files import Files
from hetbench.components.models.linear import timeline_of
from hetbench.core.cohort import Cohort, Outcome, numbered
from hetbench.core.prediction import Prediction
from hetbench.core.registry import Registry
from hetbench.numerics.cox_regression import Regression, wald_p
from tests.benchmarks.harness import RSCRIPT, Row, benchmark, cpu, in_r, through_cli

SIZES = {"30 × 50": (30, 50), "5,000 × 200": (5000, 200), "300 × 50,000": (300, 50_000)}
TIED, REAL = "1,000 × 1,000, 8 distinct times", "real, 240 × 7,399"
PLAIN = [*SIZES, *[REAL] * bool(os.environ.get("HETBENCH_DATA"))]
TIMED = [*PLAIN, TIED]
CLASSES = Registry.discover().classes
FAMILIES = {"continuous": '"gaussian"', "binary": '"binomial"', "survival": '"cox"'}
SURV = "library(survival); y <- Surv(time, status)"


@cache
def _features(shape):
    if shape == REAL:
        return Files(path=f"{os.environ['HETBENCH_DATA']}/dlbcl_rosenwald").load().cohort.x
    (n, p), rng = SIZES.get(shape, (1000, 1000)), np.random.default_rng(0)
    return 8 + rng.normal(size=(n, p)) + rng.normal(size=(n, 3)) @ rng.normal(size=(3, p)) / 3


def cohort_of(shape, kind="survival"):
    x, rng = _features(shape), np.random.default_rng(1)
    (n, p), risk = x.shape, preprocessing.scale(x[:, :10].sum(axis=1))
    time, end = rng.exponential(size=n) / np.exp(risk), rng.exponential(3, size=n)
    observed = np.minimum(time, end)
    observed = np.ceil(8 * np.minimum(observed, 1)) if shape == TIED else observed
    outcome = {
        "continuous": Outcome.continuous(risk + rng.normal(size=n)),
        "binary": Outcome.binary(2 * risk > rng.logistic(size=n)),
        "survival": Outcome.timed(observed, time < end),
    }[kind]
    return Cohort(x, numbered("g", p), numbered("s", n), outcome, batch=np.arange(n) % 3)


def seconds(work):
    """Warm, and repeated for at least a fifth of a second."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        first = min(cpu(work), cpu(work))
        return first if first > 0.2 else cpu(work, int(0.2 / max(first, 1e-4)) + 1)


def r_seconds(setup, call, cohort, rscript=RSCRIPT):
    outcome, small = cohort.outcome, cohort.x.size < 10_000
    arrays = {"x": cohort.x, "time": outcome.value, "status": outcome.status, "batch": cohort.batch}
    call = f"suppressMessages(suppressWarnings({{ {call} }}))"
    return in_r(setup, call, 10 if small else 1, small, rscript, **arrays)


def fitting(name, **settings):
    model, rng = CLASSES["model"][name](**settings), np.random.default_rng
    # A copy of the matrix, so that no layout is cached.
    return lambda c: seconds(lambda: model.fit(c.with_values(c.x.copy()), rng(0)))


def smallest_lead(work, peer, shapes, theirs, ours, prepare=cohort_of):
    rows = []
    for shape in shapes:
        data = prepare(shape)
        rows.append(Row(f"{work}; {shape}", peer, theirs(data), ours(data)))
        print(rows[-1], file=sys.stderr, flush=True)
    return min(rows, key=lambda row: row.theirs / row.ours)


@benchmark
def wide_elastic_net():
    for kind, family in FAMILIES.items():
        y = "Surv(time, status)" if kind == "survival" else "time"
        for name, ratio in (("Lasso", 1), ("Ridge", 0)):
            call = f"cv.glmnet(x, {y}, family = {family}, alpha = {ratio}, nfolds = 5)"
            yield smallest_lead(
                f"{name}, 5-fold CV, {kind}",
                "cv.glmnet",
                TIMED if kind == "survival" else PLAIN,
                lambda c, call=call: r_seconds("library(glmnet); library(survival)", call, c),
                fitting("elastic_net", l1_ratio=ratio, folds=5),
                lambda shape, kind=kind: cohort_of(shape, kind),
            )


def _first_features(shape, most):
    cohort = cohort_of(shape)
    return cohort.with_features(np.arange(min(most, len(cohort) // 10, len(cohort.features))))


@benchmark
def wide_cox():
    def each_feature(cohort):
        """Projected from the first 50."""
        call = "for (j in 1:50) coxph.fit(x[, j, drop = FALSE], y, NULL, NULL, NULL, "
        call += 'coxph.control(), NULL, "efron", NULL, resid = FALSE)'
        return r_seconds(SURV, call, cohort.with_features(np.arange(50))) * cohort.x.shape[1] / 50

    def each_cutoff(cohort):
        """R is spared the models with more than n/3 features."""
        p = wald_p(Regression(timeline_of(cohort), cohort.x).fit_each().z)
        sizes = np.unique(np.sort(p).searchsorted(np.linspace(0.0005, 0.01, 20)))
        sizes = ", ".join(str(size) for size in sizes if 0 < size <= len(cohort) / 3)
        call = f"for (k in c({sizes})) coxph.fit(x[, 1:k, drop = FALSE], y, NULL, NULL, NULL, "
        call += 'coxph.control(), NULL, "efron", NULL, resid = FALSE)'
        return r_seconds(SURV, call, cohort.with_features(np.argsort(p)[: len(cohort) // 3]))

    def boosting(cohort):
        """Projected from 10 steps."""
        rscript = os.environ.get("RSCRIPT_COXBOOST", RSCRIPT)
        call = "CoxBoost(time, status, x, stepno = 10)"
        return 10 * r_seconds("library(CoxBoost)", call, cohort, rscript)

    yield smallest_lead(
        "Cox regression on up to n/10 features",
        "coxph",
        TIMED,
        lambda cohort: r_seconds(SURV, "coxph(y ~ x)", cohort),
        fitting("cox"),
        lambda shape: _first_features(shape, 200),
    )
    for work, name in (
        ("Per-feature Cox, top 100", "per_feature_cox"),
        ("Más-o-menos", "mas_o_menos"),
    ):
        yield smallest_lead(work, "a loop over coxph.fit", TIMED, each_feature, fitting(name))
    yield smallest_lead(
        "Univariate filter with AIC",
        "loops over coxph.fit",
        TIMED,
        lambda cohort: each_feature(cohort) + each_cutoff(cohort),
        fitting("univariate_filter"),
    )
    yield smallest_lead("One boosting fit", "CoxBoost", TIMED, boosting, fitting("cox_boost"))


def transforming(name, **settings):
    step = CLASSES["preprocessor"][name](**settings)
    return lambda cohort: seconds(lambda: step.fit(cohort)(cohort))


def _with_gaps(shape):
    cohort = cohort_of(shape)
    gaps = np.random.default_rng(0).random(cohort.x.shape) < 0.02
    return cohort.with_values(np.where(gaps, np.nan, cohort.x))


@benchmark
def wide_preprocessors():
    in_python = {
        "standardize_features": lambda x: preprocessing.StandardScaler().fit_transform(x),
        "standardize_samples": lambda x: preprocessing.scale(x, axis=1),
    }
    for name, peer in in_python.items():
        theirs = lambda cohort, peer=peer: seconds(lambda: peer(cohort.x))  # noqa: E731
        yield smallest_lead(f"`{name}`", "scikit-learn", PLAIN, theirs, transforming(name))
    yield smallest_lead(
        "`impute`",
        "scikit-learn",
        PLAIN,
        lambda cohort: seconds(lambda: impute.SimpleImputer().fit_transform(cohort.x)),
        transforming("impute"),
        _with_gaps,
    )
    yield smallest_lead(
        "`univariate_screen`, binary",
        "scikit-learn",
        PLAIN,
        lambda c: seconds(
            lambda: feature_selection.SelectKBest().fit_transform(c.x, c.outcome.value)
        ),
        transforming("univariate_screen", keep=10),
        lambda shape: cohort_of(shape, "binary"),
    )
    for name, peer, call in (
        ("combat", "sva", "ComBat(x, batch)"),
        ("quantile", "limma", "normalizeQuantiles(x)"),
        ("median", "matrixStats", "{ m <- colMedians(x); x - rep(m - mean(m), each = nrow(x)) }"),
    ):
        setup = f"library({peer}); x <- t(x)"
        theirs = lambda cohort, setup=setup, call=call: r_seconds(setup, call, cohort)  # noqa: E731
        yield smallest_lead(f"`{name}`", peer, PLAIN, theirs, transforming(name))


def scoring(name, **settings):
    metric = CLASSES["metric"][name](**settings)
    return lambda c: seconds(lambda: metric.score(Prediction(c.x[:, 0], replace(c.outcome))))


@benchmark
def wide_metrics():
    shapes = ["30 × 50", "5,000 × 200"]
    for name, call, settings in (
        ("concordance", "concordancefit(y, x[, 1], std.err = FALSE)", {}),
        ("uno_c", 'concordancefit(y, x[, 1], timewt = "n/G2", std.err = FALSE)', {"horizon": 5}),
        ("calibration_slope", "coxph(y ~ x[, 1])", {}),
    ):
        repeated = f"for (k in 1:20) {call}"
        theirs = lambda c, repeated=repeated: r_seconds(SURV, repeated, c) / 20  # noqa: E731
        yield smallest_lead(
            f"`{name}`", "survival", [*shapes, TIED], theirs, scoring(name, **settings)
        )
    for name, kind, peer in (
        ("auc", "binary", metrics.roc_auc_score),
        ("mse", "continuous", metrics.mean_squared_error),
    ):
        yield smallest_lead(
            f"`{name}`",
            "scikit-learn",
            shapes,
            lambda c, peer=peer: seconds(lambda: peer(c.outcome.value, c.x[:, 0])),
            scoring(name),
            lambda shape, kind=kind: cohort_of(shape, kind),
        )


def saved(cohort, folder, suffix):
    """The cohort as two files; returns the features' path."""
    ids = pd.Index(cohort.samples, name="sample")
    clinical = {"time": cohort.outcome.value, "event": cohort.outcome.status, "batch": cohort.batch}
    Path(folder).mkdir(parents=True)
    pd.DataFrame(clinical, ids).to_csv(Path(folder, "samples.csv"))
    table, path = (
        pd.DataFrame(cohort.x.round(4), ids, cohort.features),
        Path(folder, f"features{suffix}"),
    )
    table = table.T if len(table) < table.shape[1] else table
    getattr(table, {".csv": "to_csv", ".parquet": "to_parquet", ".xlsx": "to_excel"}[suffix])(path)
    return path


@benchmark
def wide_readers():
    """The peers only parse; hetbench also matches the samples and lays out the matrix."""
    for suffix, peer, parse, shapes in (
        (".csv", "pyarrow", csv.read_csv, PLAIN),
        (".parquet", "pandas", pd.read_parquet, PLAIN),
        (".xlsx", "pandas", pd.read_excel, ["30 × 50", "5,000 × 200"]),
    ):
        with tempfile.TemporaryDirectory() as folder:
            yield smallest_lead(
                f"Loading a cohort from {suffix}",
                f"{peer}, parsing only",
                shapes,
                lambda path, parse=parse: seconds(lambda: parse(path)),
                lambda path: seconds(Files(path=str(path.parent)).load),
                lambda shape, suffix=suffix: saved(cohort_of(shape), f"{folder}/{shape}", suffix),
            )


R_FOLD = """
train <- sample(nrow(x), 0.9 * nrow(x))
own <- t(ComBat(t(x[train, ]), batch[train]))
fit <- cv.glmnet(own, y[train], family = "cox", nfolds = 5)
concordance(y[-train] ~ predict(fit, x[-train, ], s = "lambda.min"), reverse = TRUE)
"""


@benchmark
def wide_validation():
    """R's time is its start-up and ten times one fold's. hetbench's includes report and MLflow."""
    study = ["experiment=evaluate", "data=files", "preprocessor=combat", "model.folds=5"]
    study += [
        "validation=kfold",
        "replicates=1",
        "baselines=[]",
        "analysis=none",
        "metric=concordance",
    ]
    libraries = "library(glmnet); library(sva)"
    start = in_r("", f"suppressMessages({{ {libraries} }})", warm=False)
    with tempfile.TemporaryDirectory() as folder:

        def ours(cohort):
            path = saved(cohort, f"{folder}/{len(cohort)}", ".parquet")
            return through_cli(*study, f"data.path={path.parent}")

        yield smallest_lead(
            "10-fold validation through the CLI, with ComBat and a tuned Cox lasso in each fold",
            "R with glmnet and sva",
            TIMED,
            lambda cohort: start + 10 * r_seconds(f"{libraries}; {SURV}", R_FOLD, cohort),
            ours,
        )
