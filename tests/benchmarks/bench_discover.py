"""discover's recipes beside the same in R, and the whole command's time on two cores.

RSCRIPT must have glmnet, CoxBoost, randomForestSRC, gbm, pls and superpc. For the whole command:
python -m tests.benchmarks.bench_discover [FOLDER_OF_COHORTS]
"""

import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from hetbench.config.building import Builder
from hetbench.config.composition import compose_sweep
from hetbench.config.options import load_options
from hetbench.core.attempt import Guard
from hetbench.core.streams import Streams
from hetbench.core.training import Trainer
from tests.benchmarks.bench_learners import patients
from tests.benchmarks.harness import Row, benchmark, cpu, in_r, save

# As in hetbench, each selector runs once for all learners. To spare R's time, three of the
# elastic nets and forward selection are left out; the SVM is too, since no fast one installs.
SHARED = """
for (package in c("survival", "glmnet", "CoxBoost", "randomForestSRC", "gbm", "pls", "superpc"))
  library(package, character.only = TRUE)
options(rf.cores = 1, mc.cores = 1, warn = -1)
set.seed(1); colnames(x) <- paste0("f", seq_len(ncol(x))); y <- Surv(time, status)
frame <- function(z) data.frame(z, time, status)
each <- function(z, of) apply(z, 2, function(v) of(coxph.fit(cbind(v), y, NULL, NULL, NULL,
  coxph.control(), NULL, "efron", NULL)))
leading <- function(z, k) head(order(-each(z, function(fit) fit$score)), k)
net <- function(z, alpha) cv.glmnet(z, y, family = "cox", alpha = alpha, nfolds = 5)
forest <- function(z, trees) rfsrc(Surv(time, status) ~ ., frame(z), ntree = trees,
  nodesize = 10, perf.type = "none", var.used = "all.trees")
aic <- function(z) {
  events <- sum(status)
  if (ncol(z) > events / 2) z <- z[, leading(z, events %/% 4)]
  own <- frame(z)
  step(coxph(Surv(time, status) ~ ., own), direction = "both", trace = 0)
}
selectors <- list(
  function() seq_len(ncol(x)), function() leading(x, 20), function() leading(x, 100),
  function() which(as.vector(coef(net(x, 1), "lambda.min")) != 0),
  function() which(coef(CoxBoost(time, status, x, stepno = 100)) != 0),
  function() head(order(-forest(x, 500)$var.used), 20),
  function() match(names(coef(aic(x))), colnames(x)))
"""
LEARNERS = {
    "lasso": "net(z, 1)",
    "net_50": "net(z, 0.5)",
    "ridge": "net(z, 0)",
    "boosting": """CoxBoost(time, status, z, stepno =
        cv.CoxBoost(time, status, z, maxstepno = 100, K = 5)$optimal.step)""",
    "stepwise": "aic(z)",
    "supervised_pca": """{ data <- list(x = t(z), y = time, censoring.status = status)
        capture.output(superpc.cv(superpc.train(data, "survival"), data, n.threshold = 8,
          n.fold = 5, n.components = 1, min.features = 2)) }""",
    "pls": """{ response <- residuals(coxph(y ~ 1), "deviance")
        fit <- plsr(response ~ z, 5, scale = TRUE, validation = "CV", segments = 5)
        coxph(y ~ unclass(fit$scores)) }""",
    "forest": "forest(z, 100)",
    "boosted_trees": """gbm.fit(z, y, distribution = "coxph", n.trees = 100, shrinkage = 0.05,
        interaction.depth = 2, bag.fraction = 1, n.minobsinnode = 1, verbose = FALSE)""",
    "mas_o_menos": "sign(each(z, function(fit) fit$coefficients))",
}


def library():
    options = load_options([], [])
    config = compose_sweep(["experiment=discover"], options).jobs[0].config
    return Builder(options.registry).build("model", config["model"], "model")


def fit_all(model, cohort):
    fresh = cohort.with_values(cohort.x.copy())  # so that no fit finds an earlier one in a cache
    with Guard(strict=True) as guard:
        trainer = Trainer("", fresh, Streams(1, 0), guard)
        (fits,) = trainer.train(list(model.recipes.values()), [np.ones(len(cohort))])
    assert all(fit.attempt.ok for fit in fits)


@benchmark
def all_recipes():
    cohort, model = patients(300, 200)[0], library()
    model = replace(model, candidates={name: model.candidates[name] for name in LEARNERS})
    fit_all(model, cohort)
    ours = np.median([cpu(lambda: fit_all(model, cohort)) for _ in range(3)])
    code = "for (select in selectors) { z <- x[, select()]\n" + "\n".join(LEARNERS.values()) + "}"
    data = {"x": cohort.x, "time": cohort.outcome.value, "status": cohort.outcome.status}
    theirs = in_r(SHARED, code, warm=False, **data)
    yield Row(f"{len(model.recipes)} of discover's recipes, once, 300 × 200", "R", theirs, ours)


def time_command(path, folder):
    command = [sys.executable, "-m", "hetbench", "experiment=discover", "data=files", "workers=2"]
    start = time.perf_counter()
    subprocess.run([*command, f"data.path={path}", f"output={folder}"], check=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"{time.perf_counter() - start:.0f} s, with {used.ru_utime + used.ru_stime:.0f} s of CPU")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        simulated = replace(patients(300, 200)[0], study=np.full(300, "A"))
        cohorts = sys.argv[1] if sys.argv[1:] else save(simulated, Path(scratch, "cohort.csv"))
        time_command(cohorts, scratch)
