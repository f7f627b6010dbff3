"""Every model, preprocessor and metric beside its fastest peer."""

import os
from dataclasses import replace

import numpy as np
from sklearn import feature_selection, impute, metrics, preprocessing

from hetbench.components.models.linear import timeline_of
from hetbench.core.prediction import Prediction
from hetbench.core.registry import Registry
from hetbench.numerics.cox_regression import Regression, wald_p
from tests.benchmarks.harness import RSCRIPT, benchmark, in_python
from tests.benchmarks.shapes import (
    PLAIN,
    SIZES,
    SURV,
    TIED,
    TIMED,
    cohort_of,
    r_seconds,
    seconds,
    smallest_lead,
)

CLASSES = Registry.discover().classes


def fitting(name, **settings):
    model, rng = CLASSES["model"][name](**settings), np.random.default_rng
    # A copy of the matrix, so that no layout is cached.
    return lambda c: seconds(lambda: model.fit(c.with_values(c.x.copy()), rng(0)))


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


@benchmark
def wide_array_preprocessors():
    yield smallest_lead(
        "`vsn`",
        "vsn for Python",
        ["30 × 50"],  # the peer takes minutes for the others
        lambda c: in_python("import vsn\ndef work(): vsn.vsn_matrix(2**x.T)", x=c.x),
        transforming("vsn"),
    )

    def thin(x):
        means = x.mean(axis=0)
        x = x[:, np.argsort(-means)[: np.sum(means >= 8)]]
        return x[:, np.triu(np.corrcoef(x, rowvar=False), 1).max(axis=0) <= 0.9]

    yield smallest_lead(
        "`abundance_filter`",
        "numpy",
        list(SIZES),
        lambda cohort: seconds(lambda: thin(cohort.x)),
        transforming("abundance_filter"),
    )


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
