"""How often do a stopped path and a search choose the λ of the whole path?

python -m tests.benchmarks.stopping [DATA_FOLDER] [COUNT] [SEED]

A third of the data sets are subsets of the real cohorts in DATA_FOLDER, if one is given. In
another third, latent factors hide a weak signal, so that the curve may rise before it falls.
"""

import sys
import time
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

from hetbench.components.data.files import Files
from hetbench.components.generators.latent_batch import LatentBatch
from hetbench.components.models.elastic_net import ElasticNet
from hetbench.core.cohort import Cohort, Outcome, numbered
from hetbench.core.streams import Streams
from hetbench.numerics.elastic_net import problem


def simulated(rng):
    n, p = int(np.exp(rng.uniform(np.log(50), np.log(300)))), int(10 ** rng.uniform(1.3, 3.5))
    factors = rng.choice([0, 2, 10])
    x = rng.normal(size=(n, p)) + rng.normal(size=(n, factors)) @ rng.normal(size=(factors, p)) / 2
    true = min(rng.choice([1, 5, 20, 200]), p)
    score = x[:, :true] @ rng.normal(size=true)
    return with_outcome(x, score * rng.choice([0, 0.5, 1, 2]) / score.std(), rng)


def hidden(rng):
    n, centers = int(rng.integers(60, 300)), int(rng.choice([1, 4, 8]))
    generator = LatentBatch(n=n, signal=rng.uniform(0.1, 0.25), centers=centers, min_per_center=5)
    draw = generator.draw(generator.setup(None, rng), Streams(int(rng.integers(2**31)), 0))
    cohort = draw.train["multi_center"]
    return with_outcome(cohort.x, cohort.outcome.value * rng.choice([2, 4, 10]), rng)


def with_outcome(x, score, rng):
    n, p = x.shape
    time, end = rng.exponential(size=n) / np.exp(score), rng.exponential(2, size=n)
    outcomes = [
        Outcome.continuous(score + rng.normal(size=n)),
        Outcome.binary(score > rng.logistic(size=n)),
        Outcome.timed(np.minimum(time, end), time < end),
        Outcome.timed(np.ceil(8 * np.minimum(time, end)), time < end),
    ]
    return Cohort(x, numbered("g", p), numbered("s", n), outcomes[rng.integers(4)])


def subset(cohort, rng):
    n, p = cohort.x.shape
    rows = rng.permutation(n)[: rng.integers(80, 300)]
    return cohort.take(rows).with_features(rng.permutation(p)[:3000])


def cases(folder, count, seed):
    folders = sorted(Path(folder).glob("*/samples.csv")) if folder else []
    labelled = [
        f.parent for f in folders if {"time", "outcome"} & set(f.read_text()[:80].split(","))
    ]
    real = [Files(path=str(path)).load().cohort for path in labelled]
    for index in range(count):
        rng = np.random.default_rng([seed, index])
        source = ("real" if real else "simulated", "simulated", "hidden")[index % 3]
        if source == "real":
            cohort = subset(real[index // 3 % len(real)], rng)
        else:
            cohort = hidden(rng) if source == "hidden" else simulated(rng)
        measure = (
            "concordance" if cohort.outcome.kind == "survival" and index % 4 == 1 else "deviance"
        )
        settings = {
            "l1_ratio": rng.choice([1, 1, 0.95, 0.5, 0.05, 0]),
            "measure": measure,
            "folds": 5 + 5 * (index % 5 > 0),
        }
        if cohort.outcome.event.sum() >= 12 and (
            cohort.outcome.kind != "binary" or (~cohort.outcome.event).sum() >= 12
        ):
            yield source, cohort, settings | {"rule": ("min", "1se")[index % 2 ^ index // 4 % 2]}


METHODS = {"whole": (True, False), "stopped": (False, False), "searched": (False, True)}


def main(folder="", count=900, seed=1):
    tally, seconds = Counter(), Counter()
    for source, cohort, settings in cases(folder, int(count), int(seed)):
        chosen = {}
        for method, (full, jumps) in METHODS.items():
            start = time.process_time()
            with (
                patch.object(problem, "_jumps_pay", return_value=jumps),
                patch.object(problem, "_MOST_FOLLOWED", 0),
            ):
                fit = ElasticNet(full_path=full, **settings).fit(cohort, np.random.default_rng(0))
            seconds[method] += time.process_time() - start
            chosen[method] = fit.tuned.penalty
        for method in ("stopped", "searched"):
            same = np.isclose(chosen[method], chosen["whole"], rtol=1e-3)
            if not same:
                print(f"{method} differs: {source}, {cohort.x.shape}, {settings}, {chosen}")
            for kind in ("all", source, settings["measure"]):
                tally[method, kind] += 1
                tally[method, kind, "same"] += same
    for method in ("stopped", "searched"):
        for kind in ("all", "real", "simulated", "hidden", "deviance", "concordance"):
            same, cases_of_kind = tally[method, kind, "same"], tally[method, kind]
            print(f"{method}, {kind}: the same λ on {same} of {cases_of_kind}")
    print(", ".join(f"{method} {spent:.0f} s" for method, spent in seconds.items()))


if __name__ == "__main__":
    with threadpool_limits(1):
        main(*sys.argv[1:])
