"""Is discover's honest score honest? python -m tests.benchmarks.honest_choice FOLDER [--all]

On noise it should average 0.5, with an interval that holds 0.5. With signal it should match the
chosen model's score in a large fresh cohort. Finished cohorts are kept in FOLDER, so the check can
be stopped and resumed. It searches 15 of the recipes or, with --all, every one: that takes hours.
"""

import argparse
import json
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import hetbench
from hetbench.api import Cohort, Outcome, Prediction, numbered
from hetbench.components.metrics.concordance import Concordance
from hetbench.reporting import report
from hetbench.reporting.mlflow import tracking
from tests.benchmarks.harness import save

# Each design's signal, cohorts and settings.
DESIGNS = {"noise": (0.0, 50, ()), "signal": (0.9, 60, ("interval_splits=0",))}
PATIENTS, FEATURES, FRESH = 150, 40, 5000
FEW = """\
# @package _global_
defaults:
  - discover
  - _self_
model:
  selectors:
    all: {_component_: none}
    univariate_3: {_component_: univariate_screen, keep: 3}
    univariate_10: {_component_: univariate_screen, keep: 10}
  candidates:
    lasso: {_component_: elastic_net, l1_ratio: 1, penalty: 0.05}
    ridge: {_component_: elastic_net, l1_ratio: 0, penalty: 0.5}
    forest: {_component_: random_forest, n_estimators: 50}
    boosted_trees: {_component_: gradient_boosting, n_estimators: 50}
    mas_o_menos: {_component_: mas_o_menos}
"""


def patients(n, signal, rng):
    """Five latent factors and noise. Eight features carry the signal, if there is any."""
    x = rng.normal(size=(n, FEATURES)) + 0.6 * rng.normal(size=(n, 5))[:, np.arange(FEATURES) % 5]
    time = rng.exponential(size=n) / np.exp(signal * x[:, :8].sum(axis=1) / 3.6)
    end = rng.exponential(1.5, n)
    outcome = Outcome.timed(np.minimum(time, end), time < end)
    return Cohort(x, numbered("g", FEATURES), numbered("s", n), outcome, study=np.full(n, "A"))


def final_scores(fresh, finals):
    (final,) = finals
    chosen = final.fit.fit
    truth = Concordance().score(Prediction(final.fit.score(fresh.blind()), fresh.outcome))
    return {"flattering": chosen.contest.scores.max(), "fresh": truth, "winner": chosen.winner}


def one_cohort(folder, design, seed, every_recipe):
    signal, _, settings = DESIGNS[design]
    rng = np.random.default_rng([seed, int(10 * signal)])
    path = save(patients(PATIENTS, signal, rng), folder / "cohort.csv")
    results = hetbench.run(
        "experiment=discover" if every_recipe else "experiment=few",
        *("data=files", f"data.path={path}", f"output={folder}/runs", f"seed={seed}"),
        *("baselines=[]", "analysis=none", "metric=concordance", "workers=1", *settings),
        config_dir=folder / "conf",
    )
    assert not results.errors, results.errors
    (row,) = results.sweep.summary.itertuples()
    work = partial(final_scores, patients(FRESH, signal, rng))
    found = results.sweep.revisit(0, work, final=True)
    return {"honest": row.mean, "low": row.ci_low, "high": row.ci_high} | found


def describe(design, table):
    print(f"{design}: {len(table)} cohorts of {PATIENTS} patients and {FEATURES} features")
    table = table.assign(error=table["honest"] - table["fresh"])
    print(table[["honest", "flattering", "fresh", "error"]].agg(["mean", "sem", "std"]).round(3))
    if design == "noise":
        holds = (table["low"] <= 0.5) & (table["high"] >= 0.5)
        width = (table["high"] - table["low"]).mean()
        print(f"The interval holds 0.5 {holds.sum()} times. Its mean width is {width:.3f}.")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--all", action="store_true")
    arguments = parser.parse_args()
    folder = arguments.folder / ("all" if arguments.all else "few")
    (folder / "conf/experiment").mkdir(parents=True, exist_ok=True)
    (folder / "conf/experiment/few.yaml").write_text(FEW)
    for design, (_, count, _) in DESIGNS.items():
        files = [folder / f"{design}_{seed}.json" for seed in range(count)]
        for seed, file in enumerate(files):
            if not file.exists():
                file.write_text(json.dumps(one_cohort(folder, design, seed, arguments.all)))
        describe(design, pd.DataFrame(json.loads(file.read_text()) for file in files))


if __name__ == "__main__":
    with (
        threadpool_limits(1),
        patch.object(tracking, "track", lambda *_: None),
        patch.object(report, "metric_figures", lambda _: []),
    ):
        main()
