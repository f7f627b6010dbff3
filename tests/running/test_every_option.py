"""Every model, with every outcome, validation and analysis that admits it, at toy size.

Each pair of those options meets at least once. `pytest --exhaustive` tries every combination.
"""

import json
from dataclasses import fields, replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from hetbench.api import Dataset, Outcome, UserError, component
from hetbench.config.options import load_options
from hetbench.reporting import findings
from hetbench.running import sweep
from hetbench.testing import example_cohort

OPTIONS = load_options([])
# These are useless without R, or a file or an estimator of the user's, and have tests of their own.
NEED_INPUT = ("saved", "scikit", "glmnet")
MODELS = [name for name in OPTIONS.groups["model"] if name not in NEED_INPUT]
# These run many more fits of their own.
SLOW = ("sample_size", "random_signatures")
OTHER_OUTCOMES = ("continuous", "binary", "competing")
WITHOUT_SIGNAL = ("no_covariates", "aalen_johansen")
TOY = (
    "experiment=toy", "replicates=1", "interval_splits=0", "baselines=[]", "model.folds=2",
    "model.n_estimators=10",
)  # fmt: skip
VALIDATIONS = OPTIONS.registry.classes["validation"]
SMALL_VALIDATIONS = {"folds": 2, "inner_folds": 2, "samples": 2, "train": "[study1,study2]"}
PRESETS = {
    "fixed_signature": {"weights": {"gene1": 1, "gene2": 1}},
    "cox": {"mandatory": ["age"]},
    "pipeline": {"steps": ["impute"], "model": "ridge"},
    "study_average": {"model": "ridge"},
    "tuned": {"model": "ridge", "grid": {"penalty": [0.1, 1]}},
    "best_of": {"candidates": ["ridge", "lasso"]},
    "elastic_net": {"folds": 2},
}


@component("data", "planted")
def planted(*, outcome: str = "survival"):
    """Three correlated genes of six raise the risk, and so does age."""
    cohort, rng = example_cohort(outcome, n=180, features=6), np.random.default_rng(0)
    risk = 1.5 * rng.standard_normal(180)
    x = rng.standard_normal((180, 6)) + np.outer(risk, [1, 1, 1, 0, 0, 0])
    time, other = rng.exponential(np.exp(-risk)), rng.exponential(3, 180)
    labels = {
        "continuous": Outcome.continuous(risk + rng.standard_normal(180)),
        "binary": Outcome.binary(risk > rng.logistic(size=180)),
        "survival": Outcome.timed(np.minimum(time, other), time < other),
        "competing": Outcome.timed(
            np.minimum(time, other), np.where(time < other, 1, rng.choice([0, 2], 180))
        ),
    }
    age = {"age": 60 + 5 * risk + rng.normal(0, 5, 180)}
    return Dataset(replace(cohort, x=x, labels=labels[outcome], covariates=age), "planted")


@pytest.fixture(params=["survival", *OTHER_OUTCOMES])
def outcome(request):
    return request.param


@pytest.fixture
def share_of(outcome, request):
    """Survival, which nearly every model admits, takes all options. The others take turns."""
    if outcome == "survival" or request.config.getoption("exhaustive"):
        return list
    return lambda options: list(options)[OTHER_OUTCOMES.index(outcome) :: len(OTHER_OUTCOMES)]


@pytest.fixture
def run_toy(outcome, run):
    Path("conf/experiment").mkdir(parents=True)
    experiment = json.dumps({"defaults": ["evaluate", "_self_"], "presets": PRESETS})
    Path("conf/experiment/toy.yaml").write_text(f"# @package _global_\n{experiment}")
    return partial(run, *TOY, data=planted(outcome=outcome), config_dir="conf")


def test_every_model_finds_the_signal_under_every_validation(run_toy, share_of, monkeypatch):
    monkeypatch.setattr(findings, "analyze", lambda *_: ([], []))
    validations = share_of(VALIDATIONS)
    settings = {field.name for name in validations for field in fields(VALIDATIONS[name])}
    results = run_toy(
        *(f"validation.{key}={n}" for key, n in SMALL_VALIDATIONS.items() if key in settings),
        model=MODELS,
        validation=validations,
        metric=["concordance", "signatures"],
        analysis="none",
    )
    assert results.errors == []
    scores = results.summary[["model", "validation", "estimator", "mean"]]
    blind = scores["model"].isin(WITHOUT_SIGNAL)
    assert scores["model"].nunique() > 10
    assert scores.loc[blind, "mean"].to_numpy() == pytest.approx(0.5)
    assert scores[~blind & ~(scores["mean"] > 0.55)].to_dict("records") == []
    weights = results.sweep.table("signatures").query("feature in ['gene1', 'gene2', 'gene3']")
    assert (weights.groupby("job")["coefficient"].mean() > 0).all()


def test_every_analysis_takes_every_model(run_toy, share_of, monkeypatch):
    refusals = []
    monkeypatch.setattr(sweep, "_check_sweep", lambda *given: refusals.extend(refused(*given)))
    analyses = [name for name in OPTIONS.registry.classes["analysis"] if name not in SLOW]
    results = run_toy(
        "validation=kfold", "validation.folds=2", model=share_of(MODELS), analysis=analyses
    )
    assert [error for error in results.errors if not error.startswith(tuple(refusals))] == []
    assert len(results.tables) > 10


def refused(manifest, analyses):
    """The analyses that do not admit this sweep."""
    for key, analysis in analyses.items():
        try:
            analysis.check(manifest)
        except UserError:
            yield f"{key} failed"
