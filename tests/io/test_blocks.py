"""Several matrices of the same patients."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hetbench.core.errors import UserError
from hetbench.io.audit import audited
from hetbench.io.genes import match_features
from tests.io.cohorts import GENES, assert_same, cohort_table, counts, read, said

BOTH = {"rna": "rna.csv", "cnv": "cnv.csv"}


def tables(seed=0):
    """Both blocks have the same genes."""
    table = cohort_table(seed)
    cnv = (cohort_table(seed + 50)[GENES] - 8).round(3).set_axis(table.index)
    return {"samples": table[["time", "event"]], "rna": table[GENES], "cnv": cnv}


def save(parts, pattern="{}.csv"):
    for name, table in parts.items():
        Path(pattern.format(name)).parent.mkdir(exist_ok=True)
        table.to_csv(pattern.format(name))


def test_a_folder_of_matrices_needs_no_setting():
    parts = tables()
    save(parts | {"cnv": parts["cnv"][::-1].T})
    dataset = read(".")
    cohort = dataset.cohort
    assert cohort.blocks == ("cnv", "rna")
    assert cohort.features[[0, 6]].tolist() == ["cnv:GN1", "rna:GN1"]
    np.testing.assert_array_equal(cohort.x, np.hstack([parts["cnv"], parts["rna"]]))
    np.testing.assert_array_equal(cohort.outcome.value, parts["samples"]["time"])
    assert ("cnv.csv", "", "used", "it holds the block cnv") in dataset.roles
    assert_same(cohort, read(".", blocks=BOTH).cohort)
    assert_same(cohort, read(parts, blocks={"rna": "rna", "cnv": "cnv"}).cohort)
    assert read(".", features="rna.csv").cohort.features.tolist() == GENES


@pytest.mark.parametrize("labelled", [["rna"], ["rna", "cnv"]])
def test_the_outcome_may_lie_beside_the_features(labelled):
    parts = tables()
    expected = read(parts, blocks={"rna": "rna", "cnv": "cnv"}).cohort
    outcome = parts.pop("samples").set_axis(["fu", "gone"], axis=1)
    save(parts | {name: outcome.join(parts[name]) for name in labelled})
    dataset = read(".", blocks=BOTH, time="fu", event="gone")
    assert_same(dataset.cohort, expected)
    assert not dataset.alerts


def test_patients_who_lack_a_block_are_counted_and_named():
    parts = tables()
    save(parts | {"rna": parts["rna"][2:], "cnv": parts["cnv"][:-20]})
    dataset = read(".")
    assert len(dataset.cohort) == 58
    assert "2 samples not found in rna.csv. (K0-000x, K0-001x)" in said(dataset)
    assert "20 samples not found in cnv.csv" in said(dataset)
    assert "22 of 80 samples lack a block, most often cnv" in dataset.alerts[0]
    assert "K0-" not in " ".join(dataset.remarks + dataset.alerts)


@pytest.mark.parametrize("pattern", ["STUDY/{}.csv", "STUDY_{}.csv"])
def test_several_studies_have_the_same_blocks(pattern):
    for seed, study in enumerate(["Bonn", "Leeds"]):
        save(tables(seed), pattern.replace("STUDY", study))
    cohort = read(".").cohort
    assert (cohort.x.shape, cohort.blocks) == ((160, 12), ("cnv", "rna"))
    assert set(cohort.study) == {"Bonn", "Leeds"}


def test_a_tumor_is_not_joined_to_normal_tissue():
    parts = tables()
    patients = pd.Index([f"TCGA-AB-{k:04d}" for k in range(80)], name="id")
    kinds = ["-11A"] + ["-01A-22D"] * 79
    ids = {"samples": patients, "rna": patients + "-01A-11R", "cnv": patients + kinds}
    save({name: table.set_axis(ids[name].rename("id")) for name, table in parts.items()})
    cohort = read(".").cohort
    np.testing.assert_array_equal(cohort.x, np.hstack([parts["cnv"], parts["rna"]])[1:])


def test_each_assay_may_have_its_own_ids():
    parts = tables()
    other = pd.Index([f"array{k:02d}b" for k in range(80)], name="id")
    samples = parts["samples"].assign(array_id=other)
    save(parts | {"samples": samples, "cnv": parts["cnv"].set_axis(other)[::-1]})
    cohort = read(".").cohort
    np.testing.assert_array_equal(cohort.x, np.hstack([parts["cnv"], parts["rna"]]))


def test_a_copy_of_the_outcome_is_set_aside_in_any_block():
    parts = tables()
    save(parts | {"rna": parts["rna"].assign(GN9=np.log(parts["samples"]["time"]))})
    assert counts(read("."))[1] == 12


@pytest.mark.parametrize(
    ("change", "settings", "message"),
    [
        (lambda p: {"cnv": 2 ** p["rna"]}, {}, "the same measurements.*data.features="),
        (lambda p: {"cnv": p["cnv"][:45], "rna": p["rna"][40:]}, {}, "only 5 of their samples"),
        (lambda p: {"cnv": p["cnv"].iloc[[0, *range(80)]]}, {}, "K0-000x appear more than once"),
        (lambda p: {"cnv": tables(1)["cnv"]}, {"blocks": BOTH}, "no table of cnv has the samples"),
        (lambda p: {}, {"blocks": {"rna": "rnaa.csv"}}, "there is no such table"),
        (lambda p: {}, {"blocks": {"all": "*n*.csv"}}, "a block is one table"),
        (lambda p: {}, {"blocks": {"a": "rna.csv", "b": "rna.csv"}}, "must be in one block"),
        (lambda p: {}, {"blocks": BOTH, "features": "rna.csv"}, "not both"),
    ],
)
def test_refusals(change, settings, message):
    save(tables() | change(tables()))
    with pytest.raises(UserError, match=message):
        read(".", **settings)


def test_studies_that_count_their_patients_alike_are_no_blocks():
    for seed, name in enumerate(["Bonn", "Leeds"]):
        table = cohort_table(seed).set_axis(pd.Index(range(1, 81), name="id"))
        table.rename(columns={gene: f"{gene}{name[0]}" for gene in GENES}).to_csv(f"{name}.csv")
    with pytest.raises(UserError, match="share no feature"):
        read(".")


def test_the_audit_judges_each_block_by_itself():
    save(tables(0), "Bonn/{}.csv")
    parts = tables(1)
    save(parts | {"rna": 2 ** parts["rna"]}, "Leeds/{}.csv")
    dataset = audited(read("."))
    (alert,) = dataset.alerts
    assert alert.startswith("Block rna: Leeds holds unlogged values")
    leeds = dataset.cohort.x[dataset.cohort.study == "Leeds"]
    np.testing.assert_allclose(leeds, np.hstack([parts["cnv"], parts["rna"]]), atol=0.1)


@pytest.mark.parametrize(
    ("wanted", "known", "expected"),
    [
        (["rna:HLA-A", "cnv:HLA-A"], ["cnv:HLA.A", "rna:hla-a"], [1, 0]),
        (["rna:TP53"], ["cnv:TP53", "rna:MYC"], [-1]),
        (["TP53", "MYC"], ["cnv:TP53", "rna:TP53", "rna:MYC"], [-1, 2]),
        (["cnv:TP53", "rna:TP53", "rna:MYC"], ["MYC", "TP53"], [-1, -1, 0]),
        (["rna:MYC"], ["expr:MYC"], [0]),
    ],
)
def test_features_match_only_where_no_other_could_be_meant(wanted, known, expected):
    assert match_features(wanted, known, ["rna", "cnv", "expr"]).tolist() == expected
