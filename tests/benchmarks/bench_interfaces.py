"""Readers, validations and whole commands, as users call them."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import rdata
from pyarrow import csv

import hetbench
from hetbench.components.data.files import Files
from tests.benchmarks.harness import benchmark, cpu, in_r, through_cli
from tests.benchmarks.shapes import (
    PLAIN,
    SURV,
    TIMED,
    cohort_of,
    r_seconds,
    seconds,
    smallest_lead,
)

WRITERS = {
    ".csv": pd.DataFrame.to_csv,
    ".parquet": pd.DataFrame.to_parquet,
    ".xlsx": pd.DataFrame.to_excel,
    ".h5ad": lambda table, path: anndata.AnnData(table).write_h5ad(path),
    ".rds": lambda table, path: rdata.write_rds(path, table),
}


def saved(cohort, folder, suffix):
    """The cohort as two files; returns the features' path."""
    ids = pd.Index(cohort.samples, name="sample")
    clinical = {"time": cohort.outcome.value, "event": cohort.outcome.status, "batch": cohort.batch}
    Path(folder).mkdir(parents=True)
    clinical |= {} if cohort.study is None else {"study": cohort.study}
    pd.DataFrame(clinical, ids).to_csv(Path(folder, "samples.csv"))
    table, path = (
        pd.DataFrame(cohort.x.round(4), ids, cohort.features),
        Path(folder, f"features{suffix}"),
    )
    WRITERS[suffix](table.T if len(table) < table.shape[1] else table, path)
    return path


@benchmark
def wide_readers():
    """The peers only parse; hetbench also matches the samples and lays out the matrix."""
    for suffix, peer, parse, shapes in (
        (".csv", "pyarrow", csv.read_csv, PLAIN),
        (".parquet", "pandas", pd.read_parquet, PLAIN),
        (".h5ad", "anndata", anndata.read_h5ad, PLAIN),
        (".rds", "rdata", rdata.read_rds, PLAIN),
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
def wide_command():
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


R_SPLIT = """
library(glmnet); library(survival); y <- Surv(time, status); n <- nrow(x); all <- 1:n
score <- function(fit, rows)
  concordancefit(y[rows], predict(fit, x[rows, , drop = FALSE])[, 1], std.err = FALSE)
split <- function(train, ...) {
  fit <- glmnet(x[train, ], y[train], family = "cox", lambda = 0.1)
  for (rows in list(...)) score(fit, rows)
}
fold <- function(rows, k) for (j in 1:k) split(rows[seq_along(rows) %% k != j - 1],
                                               rows[seq_along(rows) %% k == j - 1])
"""
R_VALIDATIONS = {
    "holdout": "{ rows <- sample(n, 0.7 * n); split(rows, all[-rows]) }",
    "kfold": "fold(all, 10)",
    "bootstrap": "for (b in 1:10) { rows <- sample(n, replace = TRUE); "
    "split(rows, rows, all, all[-rows]) }",
    "subsample": "for (b in 1:10) { rows <- sample(n, n / 2); split(rows, all[-rows]) }",
    "cross_study": "for (s in 0:1) { fold(all[batch %% 2 == s], 4); "
    "split(all[batch %% 2 == s], all[batch %% 2 != s]) }",
    "leave_one_study_out": "for (s in 0:1) split(all[batch %% 2 != s], all[batch %% 2 == s])",
}


@benchmark
def wide_validations():
    """A Cox lasso with a given λ, through `hetbench.run`, with loading, report and MLflow."""
    fixed = ["experiment=evaluate", "data=files", "preprocessor=none", "model.penalty=0.1"]
    fixed += ["baselines=[]", "analysis=none", "metric=concordance", "workers=1"]
    with tempfile.TemporaryDirectory() as folder:

        def ours(cohort, name):
            count = int(np.clip(2e8 / cohort.x.size, 20, 1000))
            path = Path(tempfile.mkdtemp(dir=folder), "cohort")
            by_study = "study" in name
            study = (cohort.batch % 2).astype(str) if by_study else None
            saved(replace(cohort, study=study), path, ".parquet")
            settings = [*fixed, f"data.path={path}", f"validation={name}", f"output={folder}/out"]
            settings += ["validation.samples=10"] * (name in ("bootstrap", "subsample"))
            hetbench.run(*settings, "replicates=1", "seed=0")
            return cpu(partial(hetbench.run, *settings, f"replicates={count}")) / count

        for name, call in R_VALIDATIONS.items():
            yield smallest_lead(
                f"`{name}`, per replicate, from Python",
                "a loop over glmnet",
                TIMED,
                partial(r_seconds, R_SPLIT, call),
                partial(ours, name=name),
            )
