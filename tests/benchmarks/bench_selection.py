import os

import numpy as np

from hetbench.components.data.dialysis_stand_in import DialysisStandIn
from hetbench.components.data.mirna_stand_in import MirnaStandIn
from hetbench.components.models.cox_boost import CoxBoost
from hetbench.components.models.per_feature_cox import PerFeatureCox
from hetbench.components.preprocessors.vsn import Vsn
from tests.benchmarks.harness import RSCRIPT, Row, benchmark, cpu, in_python, in_r, race

MANDATORY = ("age", "prior_event")


def half_samples(count):
    cohort, rng = DialysisStandIn().load().cohort, np.random.default_rng(0)
    weights = 1.0 * np.array([rng.permutation(len(cohort)) < 160 for _ in range(count)])
    half = cohort.take(weights[0] > 0)
    z = np.column_stack(list(half.covariates.values()))
    return (
        cohort,
        weights,
        {"x": half.x, "z": z, "time": half.outcome.value, "status": half.outcome.status},
    )


def per_fit(model, cohort, weights):
    model.fit_many(cohort.with_features(np.arange(200)), weights[:1], [None])
    return cpu(lambda: model.fit_many(cohort, weights, [None] * len(weights))) / len(weights)


@benchmark
def boosting():
    cohort, weights, arrays = half_samples(50)
    model = CoxBoost(mandatory=MANDATORY)
    selected = model.fit_many(cohort, weights[:1], [None])[0].columns
    call = """fit <- CoxBoost(time, status, cbind(z, x), unpen.index = 1:2, stepno = 100)
    stopifnot(setequal(which(coef(fit)[-(1:2)] != 0), selected + 1))"""
    rscript = os.environ.get("RSCRIPT_COXBOOST", RSCRIPT)
    yield race(
        "Fine-Gray boosting, 160 × 26,323, 100 steps, per fit among 50; the same genes",
        "CoxBoost",
        lambda: in_r(
            "library(CoxBoost)", call, warm=False, rscript=rscript, selected=selected, **arrays
        ),
        lambda: per_fit(model, cohort, weights),
        rounds=1,
    )


@benchmark
def per_feature_cox():
    """R's time is projected from the first 2,000 features."""
    cohort, weights, arrays = half_samples(50)
    model = PerFeatureCox(mandatory=MANDATORY, hazard="cause_specific")
    call = "y <- Surv(time, status == 1); for (j in 1:2000) suppressWarnings(coxph(y ~ z + x[, j]))"
    theirs = in_r("library(survival)", call, warm=False, **arrays) * len(cohort.features) / 2000
    leaders = per_fit(model, cohort, weights)
    work = "Adjusted Cox fit per feature, 160 × 26,323"
    yield Row(work, "a loop over coxph", theirs, cpu(lambda: model.fit_all(cohort, weights[0]), 3))
    same = 0
    for own, fit in zip(
        weights[:20], model.fit_many(cohort, weights[:20], [None] * 20), strict=True
    ):
        same += np.array_equal(fit.columns, np.argsort(-np.abs(model.fit_all(cohort, own).z))[:100])
    yield Row(
        f"The same, top 100 only; the same list in {same} of 20 subsamples",
        "a loop over coxph",
        theirs,
        leaders,
    )


@benchmark
def vsn():
    """HETBENCH_MIRNA may name a folder with real arrays."""
    from hetbench.components.data.files import Files

    folder = os.environ.get("HETBENCH_MIRNA")
    cohort = (Files(path=folder) if folder else MirnaStandIn()).load().cohort
    test = cohort.with_values(cohort.x + np.random.default_rng(0).normal(0, 0.2, cohort.x.shape))
    peer = (
        "import vsn\ndef work():\n    vsn.vsn_matrix(2**test.T, reference=vsn.vsn_matrix(2**x.T))"
    )
    Vsn().fit(cohort)(test)
    yield race(
        "vsn, 96 × 3,523, fit and frozen application",
        "vsn for Python",
        lambda: in_python(peer, x=cohort.x, test=test.x),
        lambda: cpu(lambda: Vsn().fit(cohort)(test), 5),
        rounds=1,
    )
