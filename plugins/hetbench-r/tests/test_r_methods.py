import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hetbench
from hetbench.api import UserError
from hetbench.testing import check_component, example_cohort

pytest.importorskip("rpy2", reason="R and hetbench-r are not installed")
load = pytest.importorskip("hetbench_r.files").load

SMALL = ("generator.features=40", "generator.informative=10", "generator.signal=1", "workers=1")
PAGE = Path(__file__).parents[3] / "docs" / "r-methods.md"
RANDOM = """
fit <- function(x, y, fail = FALSE) if (fail) stop("singular in R") else rnorm(ncol(x))
predict <- function(model, x) x %*% model
"""


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)


def method(text, name="mine.R"):
    Path(name).write_text(text)
    return load(Path(name)).method


def test_the_manuals_model_conforms():
    check_component(method(re.findall(r"```r\n(.*?)```", PAGE.read_text(), re.DOTALL)[0])(keep=5))


def test_a_preprocessor_gets_the_batches_and_keeps_its_names():
    text = """
    fit <- function(x, y, samples) rowsum(x, samples$batch) / c(table(samples$batch))
    transform <- function(model, x, samples) (x - model[as.character(samples$batch), ])[, 2:3]
    """
    cohort = example_cohort()
    centred = method(text)().fit(cohort)(cohort.blind())
    expected = pd.DataFrame(cohort.x).groupby(cohort.batch).transform(lambda x: x - x.mean())
    assert centred.x == pytest.approx(expected.to_numpy()[:, 1:3])
    assert centred.features.tolist() == ["gene02", "gene03"]


@pytest.mark.parametrize("outcome", ["binary", "survival"])
def test_glmnet_gives_probabilities_and_finds_the_signal(outcome):
    from hetbench_r import Glmnet

    cohort, times = example_cohort(outcome, n=300, features=8), np.array([1.0])
    fit = Glmnet(folds=3).fit(cohort, np.random.default_rng(0))
    risk = fit.probability(cohort, times if outcome == "survival" else None).ravel()
    assert cohort.truth.informative <= set(fit.signature.features)
    assert np.array_equal(risk.argsort(), fit.score(cohort).argsort())
    assert risk.min() > 0 and risk.max() <= 1  # noqa: PT018


def test_glmnet_ties_with_the_built_in_lasso():
    results = hetbench.run(*SMALL, "model=lasso,glmnet", "metric=mse", "replicates=12")
    differences = results.tables["paired_differences"]
    assert results.errors == []
    assert (differences["difference"].abs() < 3 * differences["mcse"]).all()


def test_results_are_seeded_errors_counted_and_edits_noticed():
    Path("mine.R").write_text(RANDOM)
    sweep = (*SMALL, "plugins=[mine.R]", "model=mine", "metric=mse", "replicates=4")
    first = hetbench.run(*sweep, "model.fail=false,true")
    assert "singular in R" in first.errors[0]
    again = hetbench.run(*sweep, "workers=2", "output=again").replicates["value"]
    assert again.tolist() == first.replicates.query("job == 0")["value"].tolist()
    assert again.nunique() == len(again)
    Path("mine.R").write_text(RANDOM.replace("rnorm", "runif"))
    assert hetbench.run(*sweep).sweep.manifest.computed == 4


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("fit <- function(x, y {", "could not be loaded"),
        ("library(notinstalled)", "no package called"),
        ("fit <- function(x, y) 1", "either predict"),
    ],
)
def test_a_broken_file_is_refused(text, complaint):
    with pytest.raises(UserError, match=complaint):
        method(text)


def test_without_r_the_message_says_what_to_install():
    environment = {k: v for k, v in os.environ.items() if k != "R_HOME"} | {"PATH": ""}
    command = [sys.executable, "-m", "hetbench", "model=glmnet"]
    told = subprocess.run(command, env=environment, capture_output=True, text=True).stderr
    assert "apt install r-base" in told
    assert "Traceback" not in told
