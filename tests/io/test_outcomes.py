"""The outcome is the one meant, or the user is asked."""

import numpy as np
import pandas as pd
import pytest

from hetbench.core.errors import UserError
from tests.io.cohorts import GENES, assert_same, cohort_table, counts, read

TABLE = cohort_table()
TIME, EVENT = TABLE["time"], TABLE["event"]
RELAPSE = {"PFS.time": TIME / 2, "PFS": cohort_table(1)["event"].to_numpy()}


def words(no, yes):
    return EVENT.map({0: no, 1: yes})


@pytest.mark.parametrize(
    "columns",
    [
        {"OS.time": TIME, "OS": EVENT} | RELAPSE,
        {"RFS_time": TIME, "RFS_status": EVENT},
        {"survtime": TIME, "dead": EVENT == 1},
        {"Follow-up time": TIME, "Status": words("alive", "Dead.")},
        {"OS": TIME, "Censor (1=alive, 0=dead)": 1 - EVENT},
        {"OS": TIME, "status (1=alive; 2=dead)": 1 + EVENT},
        {"time": TIME, "censored": 1 - EVENT, "vital_status": words("Alive", "Dead")},
        {"time": TIME, "censor": words("censored", "event")},
        {
            "vital_status": words("Alive", "Dead"),
            "days_to_death": TIME.where(EVENT == 1),
            "months_to_last_contact": TIME.where(EVENT == 0, 1) / (365.25 / 12),
        },
    ],
    ids=lambda columns: " ".join(columns),
)
def test_the_outcome_is_found(columns):
    assert_same(read(TABLE[GENES].assign(**columns)).cohort, read(TABLE).cohort)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"time": TIME, "Censored": words("yes", "no")}, "not clear which value"),
        ({"time": TIME, "alive": 1 - EVENT}, "not clear which value"),
        ({"time": TIME, "status": words("1:LIVING", "0:DECEASED")}, r"values=\['0:DECEASED'\]"),
        ({"time": TIME, "status": 1 - EVENT, "vital": words("Alive", "Dead")}, "disagree"),
        ({"OS_days": TIME, "OS_time": TIME[::-1].to_numpy(), "OS": EVENT}, "they disagree"),
        ({"DFS.time": TIME, "DFS": EVENT} | RELAPSE, "2 endpoints"),
        ({"OS.time": TIME, "PFS": EVENT}, "no follow-up time"),
        ({"time": TIME.where(EVENT == 0), "event": EVENT}, "samples with the event have no time"),
    ],
)
def test_doubt_is_a_question(columns, message):
    with pytest.raises(UserError, match=message):
        read(TABLE[GENES].assign(**columns))


def test_genes_named_like_outcomes_are_no_rivals():
    genes = {"GN1": "MOS", "GN2": "BCR", "GN3": "TTR", "GN4": "T", "GN5": "EFS"}
    dataset = read(TABLE.rename(columns={"time": "futime", "event": "fustat"} | genes))
    assert counts(dataset) == (80, 6, EVENT.sum())


def test_a_named_time_gets_its_own_event():
    table = TABLE[GENES].assign(**{"OS.time": TIME, "OS": EVENT}, **RELAPSE)
    assert counts(read(table, time="PFS.time"))[2] == RELAPSE["PFS"].sum()


def test_the_survivors_column_can_be_named():
    table = TABLE.assign(time=TIME.where(EVENT == 1), v2=TIME.where(EVENT == 0))
    assert_same(read(table, censored_time="v2").cohort, read(TABLE).cohort)


def test_units_may_differ_within_one_table():
    other = cohort_table(1)
    table = pd.concat([TABLE.assign(study="A"), other.assign(study="B", time=other["time"] / 7)])
    with pytest.raises(UserError, match="units seem to differ"):
        read(table.assign(time=np.where(table["study"] == "B", table["time"] / 4, table["time"])))
    outcome = read(table, time_unit="days", studies={"B": {"time_unit": "weeks"}}).cohort.outcome
    assert outcome.value[80:] == pytest.approx(other["time"])


@pytest.mark.parametrize(
    ("studies", "message"),
    [
        ({"GSE2": {"time_unit": "days"}}, "no such study. Did you mean GSE1"),
        ({"GSE1": {"time_units": "days"}}, "Did you mean time_unit"),
        ({"GSE1": {"time_unit": "hours"}}, r"studies\.GSE1\.time_unit=hours: must be one of"),
        ({"GSE1": {"event": "evnt"}}, r"studies\.GSE1\.event=evnt: no table has"),
    ],
)
def test_a_studys_settings_are_checked(studies, message):
    with pytest.raises(UserError, match=message):
        read({"GSE1": TABLE}, studies=studies)
