"""How often do the 95% intervals for the sampling of patients hold the truth?

python -m tests.benchmarks.coverage_patients FOLDER [CELL ...]

Cells are numbered from 1. Their estimates are saved in FOLDER, so a run can be resumed, and the
table is made from whatever is there. It runs hetbench's validations, models, metrics, halves and
intervals, but without the engine, which saves most of the time.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from hetbench.core.errors import FitFailed, Undefined
from hetbench.core.inference.halves import EmptyFit, half_of, with_few_folds
from hetbench.core.inference.intervals import interval_from_halves
from hetbench.core.inference.scales import Scale
from hetbench.core.prediction import Prediction
from tests.benchmarks.coverage_cells import CELLS, MODELS

HALVES = 40
BATCH = 25  # cohorts per saved file
QUANTITIES = ["C", "AUC", "Brier", "ΔC", "ΔBrier"]
UNSEEN = ("held_out", "within", "across")
COLUMNS = ["replicate", "split", "train", "test", "role", "metric", "value", "weight"]
WHOLE, NEW = -1, -2  # beside the halves' numbers: the whole cohort, and its fits in new patients


def predict(fit, cohort, rows):
    if isinstance(fit, FitFailed) or not len(rows):
        return None
    score, outcome = fit.score(cohort)[rows], cohort.outcome.take(rows)
    study = None if cohort.study is None else cohort.study[rows]
    return Prediction(score, outcome, study, fit, cohort, rows, origin=cohort)


def measure(metric, prediction):
    try:
        return np.ravel(metric.score(prediction))[0] if prediction else np.nan
    except Undefined:
        return np.nan


def validate(validation, model, scoring, cohort, rng, replicate, new=None):
    """Score rows; with `new` patients, also those of the same fits in them."""
    splits = list(validation.splits(cohort, rng))
    weights = np.array([split.weights for split in splits])
    compared = {"rival": scoring.metrics[scoring.compared]}
    for method, metrics in ((model, scoring.metrics), (scoring.rival, compared)):
        fits = method.fit_many(cohort, weights, [rng] * len(splits))
        for number, (split, fit) in enumerate(zip(splits, fits, strict=True)):
            for test in (test for test in split.tests if test.role in UNSEEN):
                place = (number, split.name, test.name, test.role)
                held_out = predict(fit, cohort, test.rows)
                if method is model and model.tunes and held_out:
                    yield replicate, *place, "empty", EmptyFit(selects=True).score(held_out), 1
                fresh = None
                if new and (test.name or number < 5):
                    rows = np.flatnonzero(
                        new.study == test.name if test.name else np.ones(len(new))
                    )
                    fresh = predict(fit, new, rows)
                for name, metric in metrics.items():
                    weight = np.sum(metric.study_weight(held_out)) if held_out and test.name else 0
                    yield replicate, *place, name, measure(metric, held_out), weight
                    if fresh:
                        yield NEW, *place, name, measure(metric, fresh), weight


def estimate(cell, number):
    """One cohort's estimates: a row per estimator and part, a column per metric."""
    rng = np.random.default_rng([CELLS.index(cell), number])
    cohort, validation, model = cell.simulate(rng), cell.validation, MODELS[cell.model]
    model = replace(model, folds=validation.inner_folds or model.folds)
    rows = []
    for replicate in range(cell.replicates):
        new = cell.simulate(rng, times_larger=10) if replicate == 0 else None
        rows += validate(validation, model, cell.scoring, cohort, rng, HALVES + replicate, new)
    validation, model = validation.for_halves(cell.replicates), with_few_folds(model)
    for half in range(HALVES):
        own = half_of(cohort, number, half)
        rows += validate(validation, model, cell.scoring, own, rng, half)
    scores = pd.DataFrame(rows, columns=COLUMNS).astype({"value": float})
    found = validation.combine(scores.assign(time=0, state="ok", of_fit=False, direction=None))
    found["part"] = found["replicate"].where(found["replicate"] < HALVES, WHOLE)
    means = found.groupby(["estimator", "part", "metric"])["value"].mean()
    return means.unstack().reset_index().assign(cohort=number)


def compute(position, folder):
    cell = CELLS[position - 1]
    for start in range(0, cell.cohorts, BATCH):
        if not (path := folder / f"{position}-{start}.parquet").exists():
            batch = [estimate(cell, number) for number in range(start, start + BATCH)]
            pd.concat(batch).to_parquet(path)


def judge(estimates, scoring):
    """For one estimator, a row per quantity: how its intervals fare against both truths."""
    difference = {f"Δ{scoring.compared}": estimates[scoring.compared] - estimates["rival"]}
    estimates = estimates.assign(**difference, empty=estimates.get("empty", 0.0))
    quantities = [*scoring.metrics, *difference]
    halves = list(range(HALVES))
    wide = estimates.pivot(index="cohort", columns="part", values=[*quantities, "empty"])
    empty = wide["empty"].reindex(columns=halves).mean(axis=1).fillna(0)
    for quantity in quantities:
        values = wide[quantity].reindex(columns=[NEW, WHOLE, *halves]).to_numpy()
        scale = Scale() if quantity.startswith("Δ") else Scale(0, 1)
        low, high = np.transpose(
            [
                interval_from_halves(own[1], own[2:], scale, share)[:2]
                for own, share in zip(values, empty, strict=True)
            ]
        )
        given, own_truth = ~np.isnan(low), values[:, 0]
        truth = np.nanmean(own_truth)
        ideal = 2 * np.nanquantile(abs(values[:, 1] - truth), 0.95)
        yield {
            "quantity": quantity,
            "cohorts": len(values),
            "given": given.mean(),
            "coverage": np.mean(((low <= truth) & (truth <= high))[given]),
            "own_fits": np.mean(((low <= own_truth) & (own_truth <= high))[given]),
            "width": np.mean((high - low)[given]) / ideal,
        }


def results(folder):
    rows = []
    for position, cell in enumerate(CELLS, start=1):
        if paths := sorted(folder.glob(f"{position}-*.parquet")):
            for estimator, own in pd.concat(map(pd.read_parquet, paths)).groupby("estimator"):
                place = {"cell": position, "estimator": estimator}
                rows += [place | row for row in judge(own, cell.scoring)]
    return pd.DataFrame(rows)


def report(table):
    """Print the manual's table, and return whether the benchmark is passed."""
    print("| Validation | Patients | Events | Features | Signal | Model | Given |", end=" ")
    print(" | ".join(QUANTITIES), "| Width |\n" + "|---" * 13 + "|")
    for (position, estimator), own in table.groupby(["cell", "estimator"]):
        cell, rng = CELLS[position - 1], np.random.default_rng(0)
        events = replace(cell, features=20).simulate(rng, 200).outcome.event.sum() / 200
        covered = dict(zip(own["quantity"], own["coverage"], strict=True))
        words = [
            " ".join(dict.fromkeys([cell.validation.component_name, estimator])),
            f"{sum(cell.sizes)}" + (f" in {len(cell.sizes)}" if len(cell.sizes) > 1 else ""),
            f"{events:.0f} | {cell.features:,} | {cell.signal} | {cell.model}",
            f"{100 * own['given'].min():.0f}",
            *(f"{100 * covered[name]:.1f}" if name in covered else "" for name in QUANTITIES),
            f"{own['width'].mean():.2f}",
        ]
        print("|", " | ".join(words), "|")
    floor = 0.93 - 2 * np.sqrt(0.93 * 0.07 / table["cohorts"])
    short, mean = table[table["coverage"] < floor], table.mean(numeric_only=True)
    print(f"\nMean coverage {mean['coverage']:.1%}, mean width {mean['width']:.2f}.")
    print(f"Of the cohort's own fits: mean {mean['own_fits']:.1%}, ", end="")
    print(f"lowest {table['own_fits'].min():.1%}.")
    if len(short):
        print(f"More than two standard errors below 93%:\n{short.round(3)}")
    return short.empty and mean["coverage"] >= 0.945 and mean["width"] <= 1.4


def main(folder, *positions):
    Path(folder).mkdir(parents=True, exist_ok=True)
    with threadpool_limits(1):
        for position in map(int, positions or range(1, len(CELLS) + 1)):
            compute(position, Path(folder))
    return 0 if report(results(Path(folder))) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
