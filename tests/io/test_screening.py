"""Nothing that was made from the outcome gets in, whatever its name; true markers stay."""

import string

import numpy as np
import pandas as pd
import pytest

from hetbench.core.errors import UserError
from tests.conftest import mean_of
from tests.io.cohorts import GENES, cohort_table, read, roles, said


def quartile_codes(time, rng):
    return rng.permutation(4)[np.searchsorted(np.quantile(time, [0.25, 0.5, 0.75]), time)]


def relapse_months(time, status, rng):
    return np.where(rng.random(len(time)) < 0.4 * status, time * rng.random(len(time)), time) / 30.4


COPIES = {
    "a power of the time": lambda t, s, rng: t ** rng.uniform(-2, 2),
    "the log time": lambda t, s, rng: np.log(t),
    "the time with an error": lambda t, s, rng: t * np.exp(0.15 * rng.normal(size=len(t))),
    "whole years": lambda t, s, rng: np.round(t / 365),
    "a threshold": lambda t, s, rng: t > np.quantile(t, rng.uniform(0.15, 0.85)),
    "quartiles in any order": lambda t, s, rng: quartile_codes(t, rng),
    "the distance from the median": lambda t, s, rng: np.abs(t - np.median(t)),
    "the status": lambda t, s, rng: s,
    "the status with an error": lambda t, s, rng: s + 0.1 * rng.normal(size=len(t)),
    "death within a limit": lambda t, s, rng: s * (t < np.quantile(t, rng.uniform(0.3, 0.9))),
    "the signed time": lambda t, s, rng: t * (2 * s - 1),
    "the time of death, or 0": lambda t, s, rng: t * s,
    "the time of death, or a gap": lambda t, s, rng: np.where(s, t, np.nan),
    "noise, for the dead only": lambda t, s, rng: np.where(s, rng.normal(size=len(t)), np.nan),
    "the time to a relapse": relapse_months,
}


def with_copy(table, kind, rng):
    """Under a name like a gene's, and at a random place and scale."""
    values = 1.0 * COPIES[kind](table["time"].to_numpy(), table["event"].to_numpy(), rng)
    scale = rng.choice([-1, 1]) * rng.uniform(0.5, 2) / np.nanstd(values)
    shifted = kind != "the time to a relapse"
    values = 8 + scale * (values - np.nanmean(values)) if shifted else values
    name = "".join(rng.choice(list(string.ascii_uppercase), 4)) + str(rng.integers(1, 20))
    table = table.copy()
    table.insert(rng.integers(2, table.shape[1]), name, values.round(4))
    return table, name


@pytest.mark.parametrize("kind", COPIES)
@pytest.mark.parametrize(("seed", "n", "genes"), [(1, 60, 6), (2, 150, 6), (3, 200, 700)])
def test_a_copy_under_any_name_leaves_only_the_noise(kind, seed, n, genes):
    noise = cohort_table(seed, n, genes)
    table, name = with_copy(noise, kind, np.random.default_rng(seed))
    dataset = read(table)
    assert dataset.cohort.features.tolist() == sorted(noise.columns[2:])
    assert name not in dataset.cohort.covariates
    assert name in said(dataset)


def test_copies_are_found_from_some_rows_of_a_tall_table():
    rng, noise = np.random.default_rng(0), cohort_table(n=4000, genes=260)
    table = noise
    for kind in COPIES:
        table = with_copy(table, kind, rng)[0]
    assert read(table).cohort.features.tolist() == sorted(noise.columns[2:])


def test_copies_do_not_lift_noise_above_chance(run):
    rng, noise = np.random.default_rng(0), cohort_table(n=200)
    table = noise
    for kind in COPIES:
        table = with_copy(table, kind, rng)[0]
    scores = []
    for name, own in (("noise", noise), ("copies", table)):
        own.to_csv(f"{name}.csv")
        results = run(
            *("experiment=evaluate", "data=files", f"data.path={name}.csv", "model=cox"),
            *("replicates=1", "baselines=[]", "analysis=none", "validation=kfold"),
            *("metric=concordance", "interval_splits=0"),
        )
        scores.append(mean_of(results, "concordance"))
    assert scores[0] == scores[1] == pytest.approx(0.5, abs=0.08)


def test_a_copy_among_the_rows_of_a_matrix():
    table, name = with_copy(cohort_table(), "the log time", np.random.default_rng(0))
    dataset = read({"A": [table[["time", "event"]], table.iloc[:, 2:].T]})
    assert (dataset.cohort.features.tolist(), roles(dataset)[name]) == (GENES, "set aside")


def test_a_copy_in_one_study_of_a_table():
    first, second = cohort_table(1).assign(study="A"), cohort_table(2).assign(study="B")
    first["GN3"] = 5 + np.log(first["time"]) / 2
    assert "GN3" not in read(pd.concat([first, second])).cohort.features


@pytest.mark.parametrize("outcome", ["binary", "continuous"])
def test_a_copy_of_an_outcome_without_times(outcome):
    table = cohort_table().drop(columns=["time", "event"])
    signal = table["GN1"] + 0.4 * np.random.default_rng(9).normal(size=len(table))
    y = 1 * (table["GN1"] > 8) if outcome == "binary" else signal
    assert read(table.assign(outcome=y, ZQX4=7.5 - y / 3)).cohort.features.tolist() == GENES


@pytest.mark.parametrize("seed", range(5))
def test_strong_markers_and_mutations_stay(seed):
    rng, table = np.random.default_rng(seed), cohort_table(seed, 120, effect=2.5)
    mutations = {f"MUT{k}": 1 * (rng.random(120) < rng.uniform(0.01, 0.4)) for k in range(300)}
    mutations["TP53_status"] = 1 * (table["GN1"] + 0.5 * rng.normal(size=120) > 8.3)
    for extra in (mutations, {"TP53_status": mutations["TP53_status"]}):
        dataset = read(table.join(pd.DataFrame(extra, table.index)))
        assert (set(dataset.cohort.features), dataset.alerts) == ({*GENES, *extra}, ())


@pytest.mark.parametrize(("unit", "genes"), [(1, 6), (365.25, 6), (1, 1200)])
def test_dates_whose_difference_is_the_time(unit, genes):
    table = cohort_table(genes=genes)
    start = 40_000 + np.random.default_rng(1).uniform(0, 9000, len(table))
    table = table.assign(AB1=(start / unit).round(2), AB2=((start + table["time"]) / unit).round(2))
    dataset = read(table)
    assert len(dataset.cohort.features) == genes
    assert "AB2 less AB1 is the time" in dataset.alerts[0]


def test_age_stays_beside_the_age_at_the_end():
    table = cohort_table()
    age = np.random.default_rng(1).uniform(40, 80, len(table)).round(1)
    cohort = read(table.assign(age=age, age_2=(age + table["time"] / 365.25).round(1))).cohort
    assert (cohort.clinical, list(cohort.covariates)) == (("age",), ["age"])


@pytest.mark.parametrize(
    "form", [lambda s: s, np.exp, lambda s: 1 / (1 + np.exp(-s)), lambda s: np.exp(-np.exp(s))]
)
@pytest.mark.parametrize(("n", "genes", "terms"), [(80, 30, 30), (300, 100, 100), (150, 1500, 8)])
def test_a_stored_score_and_its_risk_groups(form, n, genes, terms):
    table = cohort_table(4, n, genes)
    x, hazard = table.iloc[:, 2:] - 8, table["time"].rank(pct=True)
    weights = x.corrwith(table["event"] - hazard)
    score = x @ weights.where(weights.abs().rank(ascending=False) <= terms, 0)
    dataset = read(table.assign(ZQX4=form(score).round(4), ZQX5=1 * (score > score.median())))
    assert len(dataset.cohort.features) == genes
    assert "ZQX4 (a score computed from" in dataset.alerts[0]


def test_proportions_and_repeated_probes_are_no_scores():
    table = cohort_table(effect=1)
    shares = np.exp(table[GENES]).div(np.exp(table[GENES]).sum(axis=1), axis=0)
    assert read(table[["time", "event"]].join(shares)).cohort.features.tolist() == GENES
    assert len(read(table.assign(GN7=table["GN1"])).cohort.features) == 7


def test_ids_counters_codes_and_totals_under_unknown_names():
    table, rng = cohort_table(), np.random.default_rng(0)
    others = {
        "V1": np.arange(1, 81),
        "ref7": rng.choice(10**7, 80, replace=False),
        "Charlson": rng.integers(0, 7, 80),
        "QQ9": table[GENES].sum(axis=1),
    }
    assert read(table.assign(**others)).cohort.features.tolist() == GENES


def test_a_copy_is_refused_as_a_covariate_whatever_it_is_called():
    table = cohort_table()
    table["stage"] = np.where(table["event"], "late", "early")
    assert not read(table).cohort.covariates
    with pytest.raises(UserError, match="stage gives the outcome away: it repeats the status"):
        read(table, covariates=["stage"])
    assert read(table, covariates=["stage"], keep=["stage"]).cohort.clinical == ("stage",)


def test_ignore_and_keep_overrule_the_roles():
    table = cohort_table()
    table = table.assign(ZQX4=np.log(table["time"]), age=table["GN1"] ** 2)
    dataset = read(table, ignore=["GN[12]*", "gn3"], keep=["ZQX4", "age"])
    assert dataset.cohort.features.tolist() == ["GN4", "GN5", "GN6", "ZQX4", "age"]
    assert "data.keep makes ZQX4 a feature, though it is a function" in dataset.alerts[0]
    with pytest.raises(UserError, match=r"nothing is called GN11\. Did you mean GN1"):
        read(table, ignore=["GN11"])
