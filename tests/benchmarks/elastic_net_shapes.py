"""The tuned elastic net beside cv.glmnet, on shapes drawn at random so that no cliff can hide.

python -m tests.benchmarks.elastic_net_shapes [COUNT] [SEED] [MOST_VALUES]

Samples (50 to 50,000) and features (10 to 450,000) are log-uniform, up to 150 million values. The
family, l1 ratio, signal, correlation, 0/1 features and ties are drawn too. Both sides get the same
ten folds and one thread. The peer is stopped once it has taken ten times as long. The objective
is compared at hetbench's λ, with glmnet fitted along its own path down to there.
"""

import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from hetbench.numerics.elastic_net.loss import BINOMIAL, COX, GAUSSIAN
from hetbench.numerics.elastic_net.problem import Problem
from hetbench.numerics.elastic_net.tuning import cross_validate
from hetbench.numerics.timeline import Timeline
from tests.benchmarks.harness import RSCRIPT

FAMILIES = {"gaussian": GAUSSIAN, "binomial": BINOMIAL, "cox": COX}
MOST_VALUES = 150_000_000


@dataclass(frozen=True)
class Case:
    n: int
    p: int
    family: str
    l1_ratio: float
    true: int = 30
    strength: float = 1.0  # the signal's standard deviation, beside the noise's 1
    correlation: str = "factors"
    zero_one: bool = False
    ties: bool = False
    seed: int = 0

    @classmethod
    def drawn(cls, rng, most=MOST_VALUES):
        n = p = most
        while n * p > most:
            n, p = np.exp(rng.uniform(np.log([50, 10]), np.log([50_000, 450_000]))).astype(int)
        return cls(
            int(n),
            int(p),
            str(rng.choice(["gaussian", "binomial", "cox"])),
            float(rng.choice([1, 1, 0.5, 0.05, 0])),
            int(rng.choice([5, 30, 300])),
            float(rng.choice([0.3, 1, 3])),
            str(rng.choice(["none", "factors", "factors", "neighbors"])),
            bool(rng.random() < 0.2),
            bool(rng.random() < 0.3),
            int(rng.integers(2**31)),
        )

    def __str__(self):
        traits = [f"{self.n:,} × {self.p:,}", self.family, f"l1 ratio {self.l1_ratio:g}"]
        traits += [f"{min(self.true, self.p)} true of strength {self.strength:g}", self.correlation]
        traits += ["0/1"] if self.zero_one else []
        traits += ["ties"] if self.ties and self.family == "cox" else []
        return ", ".join(traits)

    def data(self):
        """The matrix, the outcome or time, the event, and the folds."""
        rng, n, p = np.random.default_rng(self.seed), self.n, self.p
        x = rng.standard_normal((n, p), np.float32)
        if self.correlation == "factors":
            x += rng.standard_normal((n, 8), np.float32) @ rng.standard_normal((8, p), np.float32)
        elif self.correlation == "neighbors":
            x += 1.5 * rng.standard_normal((n, p // 20 + 1), np.float32).repeat(20, axis=1)[:, :p]
        if self.zero_one:
            x = x > x[:, :100].std() * rng.uniform(0, 1.8, p).astype(np.float32)
        x = x.astype(float)
        true = rng.choice(p, min(self.true, p), replace=False)
        score = x[:, true] @ rng.normal(size=len(true))
        score = self.strength * (score - score.mean()) / (score.std() or 1)
        event = np.ones(n, dtype=bool)
        if self.family == "gaussian":
            y = score + rng.normal(size=n)
        elif self.family == "binomial":
            y = 1.0 * (1.8 * score > rng.logistic(size=n))
        else:
            until, end = rng.exponential(size=n) / np.exp(score), rng.exponential(2, size=n)
            y, event = np.minimum(until, end), until < end
            y = np.ceil(8 * np.minimum(y, 2)) if self.ties else y
        return x, y, event, rng.permutation(n) % 10

    def problem(self, x, y, event):
        outcome = Timeline(y, event * 1, efron=False) if self.family == "cox" else y
        return Problem(x, FAMILIES[self.family], outcome, l1_ratio=self.l1_ratio)

    def objective(self, x, y, event, penalty, coefficients, intercept):
        eta, scaled = x @ coefficients + intercept, coefficients * x.std(axis=0)
        ridge = (1 - self.l1_ratio) * scaled @ scaled / 2
        if self.family == "gaussian":
            loss, ridge = np.mean((y - eta) ** 2) / 2, ridge / y.std()
        elif self.family == "binomial":
            loss = np.mean(np.logaddexp(0, eta) - y * eta)
        else:
            timeline, weights = Timeline(y, event * 1, efron=False), np.full(len(y), 1 / len(y))
            loglik = timeline.logliks(weights, eta[None, timeline.order])[0]
            loss = timeline.saturated_loglik(weights) - loglik
        return loss + penalty * (self.l1_ratio * np.abs(scaled).sum() + ridge)


PEER = """
suppressMessages({ library(glmnet); library(survival) }); options(warn = -1)
given <- commandArgs(TRUE); setwd(given[1]); family <- given[2]
alpha <- as.numeric(given[3]); limit <- as.numeric(given[4])
read <- function(name) readBin(name, "double", file.size(name) / 8)
y <- read("y"); x <- read("x"); dim(x) <- c(length(y), length(x) / length(y))
if (family == "cox") y <- Surv(y, read("event"))
folds <- read("folds") + 1
tune <- function(x, y, folds) cv.glmnet(x, y, family = family, alpha = alpha, foldid = folds)
for (warm in 1:2) try(tune(x[1:50, 1:5], y[1:50], rep(1:5, 10)), silent = TRUE)
invisible(gc()); start <- proc.time(); setTimeLimit(cpu = limit, transient = FALSE)
tuned <- tryCatch(tune(x, y, folds), error = function(error) NULL); setTimeLimit()
seconds <- sum((proc.time() - start)[1:2])
fit <- glmnet(x, y, family = family, alpha = alpha, lambda = read("grid"))
last <- length(fit$lambda); chosen <- if (is.null(tuned)) 0 else tuned$index[1]
intercept <- if (family == "cox") 0 else fit$a0[last]
writeBin(c(seconds, chosen, intercept, fit$beta[, last]), "answer")
"""


def peer(case, limit, **arrays):
    """Its seconds, the index that it chose (-1 if stopped), and its fit at the end of `grid`."""
    with tempfile.TemporaryDirectory() as folder:
        for name, values in arrays.items():
            np.asfortranarray(values, dtype=float).T.tofile(Path(folder, name))
        Path(folder, "peer.R").write_text(PEER)
        settings = [folder, case.family, str(case.l1_ratio), str(limit)]
        subprocess.run([RSCRIPT, f"{folder}/peer.R", *settings], check=True)
        seconds, chosen, intercept, *coefficients = np.fromfile(Path(folder, "answer"))
    return seconds, int(chosen) - 1, np.array(coefficients), intercept


def race(case):
    x, y, event, folds = case.data()
    times = []
    while not times or (sum(times) < 0.5 and len(times) < 5):
        start = time.process_time()
        curve, index, fit = cross_validate(case.problem(x, y, event), np.ones(case.n), folds)
        times.append(time.process_time() - start)
    ours, grid = float(np.median(times)), curve.penalties[: index + 1]
    arrays = {"x": x, "y": y, "event": event, "folds": folds, "grid": np.append(grid[:1], grid)}
    theirs, chosen, *their_fit = peer(case, 10 * ours, **arrays)
    objective = partial(case.objective, x, y, event, fit.penalty)
    if index == 0:  # cv.glmnet's first model is the empty one, even for ridge
        their_fit = fit.coefficients * 0, fit.intercept
    excess = objective(fit.coefficients, fit.intercept) / objective(*their_fit) - 1
    lead = f"{'over ' if chosen < 0 else ''}{theirs / ours:.1f}×"
    choices = f"λ {index}" + (f" and {chosen}" if chosen >= 0 else "")
    print(f"{case}: {ours:.3g} s, {lead}; {choices}; objective {excess:+.0e}", flush=True)
    return theirs / ours, excess


def warm_up():
    for n, family, l1_ratio in product((100, 500), FAMILIES, (1, 0)):
        case = Case(n, n, family, l1_ratio)
        x, y, event, folds = case.data()
        cross_validate(case.problem(x, y, event), np.ones(n), folds)


def main(count=40, seed=1, most=MOST_VALUES):
    warm_up()
    rng = np.random.default_rng(int(seed))
    leads, excesses = np.array([race(Case.drawn(rng, int(most))) for _ in range(int(count))]).T
    print(f"The smallest lead is {leads.min():.1f}×; {np.sum(leads >= 10)} of {count} reach 10×.")
    print(f"At worst, the objective is {excesses.max():+.0e} of glmnet's above it.")


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*sys.argv[1:])
