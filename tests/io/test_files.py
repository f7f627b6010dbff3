import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hetbench.components.data.files import Files
from hetbench.core.cohort import numbered
from hetbench.core.errors import UserError
from hetbench.io.formats import cells
from hetbench.numerics.curves import LifeTable

IDS = [f"P-{k}" for k in range(1, 7)]
GENES = pd.DataFrame(
    np.arange(24).reshape(6, 4) / 8 + 1000,
    pd.Index(IDS, name="sample"),
    ["HLA-DRA", "N", "T", "TP53"],
)
SAMPLES = pd.DataFrame(
    {"time": np.arange(1, 7) + 0.5, "event": [0, 1, 0, 1, 1, 0], "sex": list("fmfmff")}, GENES.index
)


def load(**settings):
    return Files(**{"path": "."} | settings).load()


def write(genes=GENES, samples=SAMPLES, **options):
    genes.to_csv("expression.csv", **options)
    samples.to_csv("clinical.csv", **options)


def rewrite(change):
    write()
    for path in map(Path, ("expression.csv", "clinical.csv")):
        path.write_text(change(path.read_text()), newline="")


def excel():
    with pd.ExcelWriter("cohort.xlsx") as book:
        GENES.T.to_excel(book, sheet_name="genes", startrow=2)
        SAMPLES.to_excel(book, sheet_name="patients")


def annotated():
    pytest.importorskip("anndata").AnnData(
        GENES.to_numpy(), SAMPLES, pd.DataFrame(index=GENES.columns)
    ).write_h5ad("cohort.h5ad")


def series_matrix():
    rows = [["!Series_title", "A study"], ["!Sample_geo_accession", *IDS]]
    rows += [
        ["!Sample_characteristics_ch1", *(f"{name}: {v}" for v in SAMPLES[name])]
        for name in SAMPLES
    ]
    head = "".join("\t".join(row) + "\n" for row in rows)
    matrix = GENES.T.to_csv(sep="\t", index_label="ID_REF")
    text = f"{head}!series_matrix_table_begin\n{matrix}!series_matrix_table_end\n"
    Path("GSE1_series_matrix.txt.gz").write_bytes(gzip.compress(text.encode()))


FORMS = {
    "plain": write,
    "transposed": lambda: write(GENES.T),
    "shuffled": lambda: write(GENES.iloc[::-1, ::-1], SAMPLES.iloc[[3, 1, 5, 0, 2, 4]]),
    "gene names last": lambda: [
        SAMPLES.to_csv("clinical.csv"),
        GENES.T.assign(gene=GENES.columns).to_csv("expression.csv", index=False),
    ],
    "tabs": lambda: write(sep="\t"),
    "decimal commas": lambda: write(sep=";", decimal=","),
    "row names without a header": lambda: write(index_label=False),
    "title and blank rows": lambda: rewrite(
        lambda text: "Our cohort\n\n" + text.replace("P-3", "\n,,,\nP-3") + "\n"
    ),
    "mark and line ends of Windows": lambda: rewrite(
        lambda text: "\ufeff" + text.replace("\n", "\r\n")
    ),
    "a row of totals": lambda: rewrite(
        lambda text: text + "Total" + ",9" * text.split()[0].count(",")
    ),
    "other letter case": lambda: write(
        GENES, SAMPLES.rename(columns={"time": "Time", "event": "EVENT"})
    ),
    "ids mangled by R": lambda: write(
        GENES, SAMPLES.rename(index=lambda name: name.replace("-", "."))
    ),
    "words for events": lambda: write(
        GENES, SAMPLES.assign(event=SAMPLES["event"].map({0: "0:LIVING", 1: "Dead"}))
    ),
    "one table": lambda: SAMPLES.join(GENES).to_csv("cohort.csv.gz"),
    "parquet": lambda: SAMPLES.join(GENES).to_parquet("cohort.parquet"),
    "excel": excel,
    "anndata": annotated,
    "geo": series_matrix,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_cohort(form):
    FORMS[form]()
    cohort = load().cohort
    assert cohort.samples.tolist() == IDS
    assert cohort.features.tolist() == GENES.columns.tolist()
    assert np.array_equal(cohort.x, GENES)
    assert np.array_equal(
        [cohort.outcome.value, cohort.outcome.status], SAMPLES[["time", "event"]].T
    )
    assert cohort.covariates["sex"].tolist() == list("fmfmff")


@pytest.mark.parametrize(
    ("genes", "samples", "message"),
    [
        (GENES, SAMPLES.assign(time=[1, -2, 3, 4, 5, 6]), "negative for P-2"),
        (GENES, SAMPLES.assign(time=[1, "soon", 3, 4, 5, 6]), "'soon' for P-2"),
        (GENES, SAMPLES.assign(event=SAMPLES["event"] + 1), r"data.event_values=\[2\]"),
        (GENES, SAMPLES.rename(columns={"time": "t1"}), "data.time="),
        (GENES, SAMPLES.rename(index=str.lower).rename(index="x{}".format), "data.id="),
        (GENES.T.rename(index={"N": "T"}), SAMPLES, "data.repeated_features="),
        (
            GENES.T.map(str).replace(r"100.\.[05]$", "(3)", regex=True),
            SAMPLES,
            r"'\(3\)' for HLA-DRA",
        ),
        (GENES.rename(index={"P-2": "P-1"}), SAMPLES, "P-1 appear more than once"),
        (GENES, SAMPLES.rename(index={"P-2": "P-1"}), "different outcomes"),
        (GENES.map(str).replace("1000.125", "<0.1"), SAMPLES, "'<0.1' for P-1"),
    ],
)
def test_refusals_name_the_cause(genes, samples, message):
    write(genes, samples)
    with pytest.raises(UserError, match=message):
        load()


@pytest.mark.parametrize("column", ["time_rfs", "event_rfs", "vital_status", "age_at_death"])
def test_an_outcome_column_is_neither_a_feature_nor_clinical(column):
    GENES.join(SAMPLES).assign(**{column: SAMPLES["event"]}).to_csv("cohort.csv")
    cohort = load().cohort
    assert cohort.features.tolist() == list(GENES)
    assert column not in cohort.clinical


def test_an_outcome_copied_into_the_matrix_is_no_feature():
    write(GENES.assign(time=SAMPLES["time"]))
    assert load().cohort.features.tolist() == list(GENES)


def test_times_left_empty_for_survivors_are_refused():
    write(samples=SAMPLES.assign(time=SAMPLES["time"].where(SAMPLES["event"] == 1)))
    with pytest.raises(UserError, match="3 of the 3 censored samples have no time"):
        load()


def test_samples_without_an_id_are_refused():
    SAMPLES.join(GENES).rename(index={"P-2": ""}).to_csv("cohort.csv")
    with pytest.raises(UserError, match="the id is empty for 1 sample"):
        load()


def test_a_study_is_one_in_any_letter_case():
    write(samples=SAMPLES.assign(study=["Leeds", "leeds", "LEEDS", "Bonn", "Bonn", "bonn"]))
    assert len(set(load().cohort.study)) == 2


def test_times_without_a_unit_are_not_pooled_with_times_in_months():
    for name, time in (("A", "time"), ("B", "time_months")):
        GENES.to_csv(f"{name}_expression.csv")
        SAMPLES.rename(columns={"time": time}).to_csv(f"{name}_clinical.csv")
    with pytest.raises(UserError, match="time_unit="):
        load()


def test_gaps_in_another_endpoint_cost_no_sample():
    write(samples=SAMPLES.assign(time_rfs=[1, 2, None, 4, 5, 6], event_rfs=1))
    dataset = load()
    assert (len(dataset.cohort), dict(dataset.endpoints)) == (6, {})


def test_row_numbers_from_r_yield_to_the_id_column():
    ids = dict(zip(IDS, range(6, 0, -1), strict=True))
    for name, table in (("expression", GENES), ("clinical", SAMPLES)):
        table.rename(index=ids).reset_index().set_axis(range(1, 7)).to_csv(f"{name}.csv")
    cohort = load().cohort
    assert np.array_equal(cohort.x, GENES[::-1])
    assert np.array_equal(cohort.outcome.value, SAMPLES["time"][::-1])


@pytest.mark.parametrize("decimal", [".", ","])
@pytest.mark.parametrize(
    "oddity", [None, "words in the middle", "a quoted separator", "blank rows"]
)
@pytest.mark.parametrize("many_columns", [200, 3000])
def test_a_wide_table_with_gaps(monkeypatch, decimal, oddity, many_columns):
    monkeypatch.setattr(cells, "_MANY_COLUMNS", many_columns)
    values = np.random.default_rng(0).normal(size=(6, 300)).round(4)
    values[[0, 3, 5], [40, 150, 262]] = np.nan
    table = pd.DataFrame(values, GENES.index, numbered("g", 300)).join(SAMPLES)
    if oddity in ("words in the middle", "a quoted separator"):
        table.insert(100 if "words" in oddity else 0, "site", "a;b" if "quoted" in oddity else "ab")
    text = table.to_csv(sep=";", decimal=decimal)
    blanks = "\n" + ";" * 303 + "\n" if oddity == "blank rows" else ""
    Path("cohort.csv").write_text(text.replace("P-3", blanks + "P-3"))
    cohort = load().cohort
    assert np.array_equal(cohort.x, values, equal_nan=True)
    assert cohort.covariates["sex"].tolist() == list("fmfmff")


def test_a_coding_can_be_given():
    write(GENES, SAMPLES.assign(time=range(1, 7), event=[1, 2, 1, 2, 2, 1]))
    outcome = load(event_values=["2"]).cohort.outcome
    assert LifeTable(outcome.value, outcome.status).survival().at(4) == pytest.approx(
        0.5333, abs=1e-4
    )


def test_repeated_genes_are_collapsed_by_the_rule():
    write(GENES.T.rename(index={"N": "T"}))
    assert np.array_equal(
        load(repeated_features="mean").cohort.x[:, 1], GENES[["N", "T"]].mean(axis=1)
    )
    assert np.array_equal(load(repeated_features="highest_mean").cohort.x[:, 1], GENES["T"])


def test_studies_are_pooled_on_shared_genes_and_one_time_unit():
    for name, genes, unit in (("A", GENES, "years"), ("B", GENES.drop(columns="N").T, "months")):
        genes.to_csv(f"{name}_expression.csv")
        SAMPLES.rename(columns={"time": f"os_{unit}", "event": "os_status"}).to_csv(
            f"{name}_clinical.csv"
        )
    dataset = load()
    assert dataset.cohort.study.tolist() == ["A"] * 6 + ["B"] * 6
    assert dataset.cohort.features.tolist() == ["HLA-DRA", "T", "TP53"]
    assert dataset.cohort.outcome.value[6:] == pytest.approx(SAMPLES["time"] / 12)
    assert dataset.cohort.patient is None
    GENES.add_prefix("probe").to_csv("B_expression.csv")
    with pytest.raises(UserError, match="share no feature"):
        load()


def test_unmatched_samples_are_counted_but_named_only_locally():
    write(GENES.iloc[1:], SAMPLES.iloc[:-1])
    dataset = load()
    assert dataset.cohort.samples.tolist() == IDS[1:-1]
    assert sum("Left out" in remark for remark in dataset.remarks) == 2
    assert "P-" not in "".join(dataset.remarks)
    assert "P-6" in "".join(dataset.details)


@pytest.mark.parametrize("gap", [np.nan, -np.inf])
def test_a_missing_value_is_named_and_imputation_offered(run, gap):
    write(GENES.replace(1000.125, gap))
    with pytest.raises(UserError, match=r"N is missing or infinite for P-1.*impute"):
        run("experiment=evaluate", "data=files", "data.path=.", "preprocessor=none")


@pytest.mark.parametrize(
    ("path", "settings", "expected"),
    [
        ("as_saved/cbioportal_gbm_tcga", {}, (231, 208, 171)),
        ("as_saved/xena/TCGA-COAD.survival.tsv", {}, (450, 0, 96)),
        ("as_saved/xena/TCGA-LUAD.survival.tsv", {}, (525, 0, 186)),
        ("upstream/waldronlab/*/*/data/GSE8842_eset.rda", {}, (83, 6536, 15)),
    ],
)
def test_files_as_people_saved_them(real_data, path, settings, expected):
    cohort = load(path=str(next(real_data.glob(path))), **settings).cohort
    assert (*cohort.x.shape, cohort.outcome.event.sum()) == expected
