"""Files that were once misread, each standing for a kind of fault."""

import shutil

import numpy as np
import pytest

from hetbench.cli.main import dispatch
from hetbench.core.errors import UserError
from tests.conftest import mean_of
from tests.io.cohorts import CASES, GENES, counts, read, roles, said

FULL = (80, 6, 56)
QUICK = (
    *("experiment=evaluate", "data=files", "replicates=1", "baselines=[]", "analysis=none"),
    *("validation=kfold", "validation.folds=5", "metric=concordance", "interval_splits=0"),
)
GDC = {
    "id": "cases.submitter_id",
    "time": "demographic.days_to_death",
    "event": "demographic.vital_status",
}


@pytest.mark.parametrize(
    ("path", "settings", "expected"),
    [
        ("censor_flag_read_as_event/censorship.csv", {"event_values": [0]}, FULL),
        ("censor_flag_read_as_event/adtte.csv", {"event_values": [0]}, FULL),
        ("censor_flag_read_as_event/living_is_1.csv", {"event_values": [0]}, FULL),
        ("cgga_headers/data", {}, FULL),
        ("counter_rows_are_genes/data", {}, FULL),
        ("dead_without_death_date/t.tsv", {}, (75, 6, 51)),
        ("gdc_clinical_tsv/plain", {}, FULL),
        ("gdc_clinical_tsv/plain", {"id": "case_submitter_id"}, FULL),
        ("gdc_clinical_tsv/prefixed", {}, FULL),
        ("gdc_clinical_tsv/prefixed", GDC, FULL),
        ("gene_punctuation/data", {}, (160, 6, 113)),
        ("genes_like_outcomes/t.csv", {}, (80, 10, 56)),
        ("old_excel/cohort.xls", {}, FULL),
        ("r_dates_are_features/noise_dates.rds", {}, (150, 20, 95)),
        ("r_list_pdata_expr/t.rds", {}, FULL),
        ("r_objects/columns.rds", {}, FULL),
        ("r_surv_column/t.rds", {}, FULL),
        ("risk_score_is_feature/risk.txt", {}, (80, 30, 64)),
        ("status_conflict/t.csv", {"event": "OS_status"}, FULL),
        ("stray_quote/data", {}, (30, 8, 19)),
        ("stray_word_in_clinical/t.csv", {}, FULL),
        ("summarized_experiment/se.rds", {}, FULL),
        ("survivors_dropped/data", {}, FULL),
        ("survivors_dropped/named", {"time": "death_days_to", "event": "vital_status"}, FULL),
        ("text_named_xls/data", {}, FULL),
        ("workbook_sheet_choice/supp.xlsx", {"features": "supp.xlsx:Expr"}, FULL),
        ("workbook_sheet_choice/supp.xlsx", {"features": "Expr"}, FULL),
        ("workbook_sheet_choice/supp.xlsx", {}, (80, 8, 56)),  # its two matrices are blocks
        ("xlsx_dimension_tag/openxlsx.xlsx", {}, (60, 5, 41)),
        ("xlsx_dimension_tag/stale.xlsx", {}, (60, 6, 29)),
        ("zipped_matrix/data", {}, (30, 8, 19)),
    ],
)
def test_samples_features_and_events(path, settings, expected):
    dataset = read(CASES / path, **settings)
    assert counts(dataset) == expected
    if path.startswith(("gdc", "survivors")):
        assert np.median(dataset.cohort.outcome.value) == 436.5


@pytest.mark.parametrize(
    ("path", "settings", "message"),
    [
        ("censor_flag_read_as_event/censorship.csv", {}, r"56 samples have 0.*event_values=\[0\]"),
        ("censor_flag_read_as_event/adtte.csv", {"time": "AVAL", "event": "CNSR"}, "event_values"),
        ("censor_flag_read_as_event/living_is_1.csv", {}, "death_from_cancer calls alive"),
        ("combat_protects_outcome/t.csv", {"covariates": ["time"]}, "time is the outcome"),
        ("combat_protects_outcome/t.csv", {"covariates": ["vital_status"]}, "vital_status is"),
        ("dates_response/data", {}, "no follow-up time"),
        ("dot_thousands/data", {}, "1.420 may mark decimals or thousands"),
        ("mixed_time_units/data", {}, "436.5 in A and 0.9665 in B.*studies.A.time_unit"),
        ("mixed_time_units/data", {"time_unit": "days"}, "units seem to differ"),
        ("status_conflict/t.csv", {}, r"status \(39 events\) and OS_status \(56 events\)"),
        ("survivors_dropped/named", {"ignore": ["last_*"]}, "22 of the 24 censored samples"),
    ],
)
def test_doubt_is_a_question(path, settings, message):
    with pytest.raises(UserError, match=message):
        read(CASES / path, **settings)


@pytest.mark.parametrize(
    ("path", "clinical"),
    [
        ("clinical_table_replaces_genes/data", ("Age", "Gender", "Stage")),
        ("unknow_drops_age/data", ("age", "stage")),
        ("unknow_drops_age/over89", ("age", "sex")),
        ("xena_as_downloaded/data", ("age_at_initial_pathologic_diagnosis", "gender")),
    ],
)
def test_clinical_tables_give_covariates(path, clinical):
    dataset = read(CASES / path)
    assert (counts(dataset), dataset.cohort.features.tolist()) == (FULL, GENES)
    assert dataset.cohort.clinical == clinical


def test_ages_that_are_not_plain_numbers():
    unknown, old = (read(CASES / "unknow_drops_age" / name) for name in ("data", "over89"))
    assert np.isnan(unknown.cohort.covariates["age"]).sum() == 2
    assert "age for 2%;" in said(unknown)
    assert old.cohort.covariates["age"][:3].tolist() == [90, 90, 55]


@pytest.mark.parametrize("name", ["death_days", "subtype_os", "many_names", "year_of_death"])
def test_only_the_genes_are_features(name):
    assert read(CASES / f"outcome_copy_is_feature/{name}.csv").cohort.features.tolist() == GENES


def test_numeric_clinical_columns_are_no_features():
    found = roles(read(CASES / "numeric_covariates/data"))
    assert (found["PSA"], found["HLA-A"]) == ("clinical", "feature")
    others = ("KPS", "tumor_purity", "year_of_diagnosis", "center", "plate", "chemo")
    assert {found[name] for name in others} == {"other"}


def test_a_copy_of_the_status_is_no_covariate():
    assert not read(CASES / "combat_protects_outcome/t.csv").cohort.covariates


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("counter_rows_are_genes/data", "3 counters of unassigned reads"),
        ("dead_without_death_date/t.tsv", "their last follow-up. (K001x, K002x)"),
        ("dead_without_death_date/t.tsv", "5 samples without the event's time"),
        ("gene_dates/data", "1-Mar, 2-Sep look like gene names"),
        ("cgga_headers/data", "the time is OS; the status is Censor (alive=0; dead=1), where 1"),
    ],
)
def test_what_is_said(path, words):
    assert words in said(read(CASES / path))


def test_thousands_marked_by_points():
    cohort = read(CASES / "dot_thousands/data", decimal="comma").cohort
    assert cohort.x[0, cohort.locate(np.array(["BRCA1", "KRAS"]))].tolist() == [1535, 105]


def test_each_study_may_have_its_own_unit():
    given = {"time_unit": "days", "studies": {"B": {"time_unit": "years"}}}
    mixed = read(CASES / "mixed_time_units/data", **given).cohort.outcome
    assert mixed.unit == "days"
    control = read(CASES / "mixed_time_units/control").cohort.outcome
    assert mixed.value == pytest.approx(control.value, abs=0.05)


def test_a_unit_cannot_relabel_days_as_months():
    dataset = read(CASES / "time_unit_relabels/two", time_unit="months")
    times = dataset.cohort.outcome.value[dataset.cohort.study == "B"]
    assert np.median(times) == pytest.approx(11.6, abs=0.01)
    assert "2657, which is implausible in months" in dataset.alerts[0]
    lone = read(CASES / "time_unit_relabels/xena.tsv", time_unit="months").cohort.outcome
    assert lone.value.max() == pytest.approx(88, abs=0.1)


def test_renaming_a_file_changes_no_result(run):
    scores = {
        mean_of(run(*QUICK, "model=cox", f"data.path={path}"), "concordance")
        for path in (CASES / "file_name_changes_folds").iterdir()
    }
    assert len(scores) == 1


def test_renaming_the_studies_changes_no_result(run, tmp_path):
    scores = set()
    for names in (("A", "B"), ("Zurich", "Leeds")):
        (folder := tmp_path / names[0]).mkdir()
        for old, new in zip("AB", names, strict=True):
            shutil.copy(CASES / f"gene_punctuation/data/{old}.csv", folder / f"{new}.csv")
        results = run(*QUICK, "model=lasso", "model.folds=3", f"data.path={folder}")
        scores.add(round(mean_of(results, "concordance"), 9))
    assert len(scores) == 1


def test_check_shows_each_role_and_takes_a_studys_settings(capsys):
    path = CASES / "outcome_copy_is_feature/subtype_os.csv"
    dispatch(["check", f"data.path={path}", "data.studies.subtype_os.time_unit=days"])
    printed = capsys.readouterr().out
    assert printed.startswith("subtype_os: 80 samples, 6 features, 62 events")
    assert "feature    GN1, GN2, GN3, GN4, GN5, GN6" in printed
    assert "set aside  subtype_OS.event (it repeats the status)" in printed
