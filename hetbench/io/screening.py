"""Set aside the features and covariates of a study whose values show that they do not belong."""

from dataclasses import dataclass

import numpy as np
from numpy import ndarray

from hetbench.core.cohort import TIMED, Outcome, is_missing, rows_by_label
from hetbench.core.errors import SettingError, some
from hetbench.io import leaks, scores
from hetbench.io.audit.scales import spread_over
from hetbench.io.columns import KEPT
from hetbench.io.covariates import Covariate
from hetbench.io.features import Features
from hetbench.io.hints import hint
from hetbench.io.request import Decision, Request, Role

_FEWEST_IN_A_STUDY = 15
_MOST_CODED_LEVELS = 12
# An equation between columns holds in every row, so some rows are enough to find it.
_ROWS_FOR_EQUATIONS = 3000


@dataclass(frozen=True, eq=False)
class _Evidence:
    outcome: Outcome
    study: ndarray | None

    def leaks_in(self, x: ndarray) -> dict[int, str]:
        """In the samples as a whole, and in each study, whose units and codes may be its own."""
        found = leaks.find_leaks(x, self.outcome)
        studies = list(rows_by_label(self.study).values())
        for rows in studies if len(studies) > 1 else []:
            if len(own := self.outcome.take(rows).value) >= _FEWEST_IN_A_STUDY and np.ptp(own):
                found = leaks.find_leaks(x[rows], self.outcome.take(rows)) | found
        if not len(with_gaps := np.flatnonzero(~np.isfinite(x.sum(axis=0)))):
            return found
        gaps = ~np.isfinite(x).take(with_gaps, axis=1)
        for index, reason in leaks.find_telling_gaps(gaps, self.outcome, self.study).items():
            found.setdefault(int(with_gaps[index]), reason)
        return found


def screen(
    features: Features,
    covariates: list[Covariate],
    outcome: Outcome,
    study: ndarray | None,
    request: Request,
) -> Features:
    """The features that stay. The decisions of the `covariates` are amended in place.

    Columns that are set aside already are still evidence: one may be the other date of a pair.
    """
    evidence = _Evidence(outcome, study)
    coded = np.array([_coded(c.values) for c in covariates]).reshape(-1, len(outcome.value)).T
    of_features, of_covariates = evidence.leaks_in(features.x), evidence.leaks_in(coded)
    for index in scores.find_totals(features.x):
        of_features.setdefault(index, "it sums up the other features")
    numeric = [
        index
        for index, covariate in enumerate(covariates)
        if covariate.values.dtype.kind == "f" and index not in of_covariates
    ]
    numbers = [covariates[index] for index in numeric]
    if outcome.kind in TIMED:
        dates, later = _dates(features, set(of_features), numbers, outcome.value)
        of_features |= dates
        of_covariates |= {numeric[index]: reason for index, reason in later.items()}
    of_features |= _scores(features, set(of_features), numbers, outcome)
    findings = _amend_covariates(covariates, of_covariates, features.table, request)
    stays = np.ones(len(features.names), dtype=bool)
    for index, reason in sorted(of_features.items()):
        if features.kept[index]:
            request.ledger.alert(
                f"data.keep makes {features.names[index]} a feature, though {reason}."
            )
            continue
        stays[index] = False
        findings.append(f"{features.names[index]} ({reason})")
        for table, name in features.origins[index]:
            request.ledger.assign(table, name, Role.SET_ASIDE, reason)
    if findings:
        request.ledger.alert(
            f"Set aside in {features.table}, as no model could fairly use them: "
            f"{some(findings, 12)}. data.keep=[NAME] overrules this."
        )
    return features.only(stays)


def _coded(values: ndarray) -> ndarray:
    """Any numbering of levels shows a recoding. Text with many levels shows only its gaps."""
    if values.dtype.kind == "f":
        return values
    levels, numbers = np.unique(values, return_inverse=True)
    return np.where(is_missing(values), np.nan, numbers if len(levels) <= _MOST_CODED_LEVELS else 0)


def _beside(
    features: Features, rows: slice, columns: ndarray, numbers: list[Covariate]
) -> tuple[ndarray, list[str]]:
    """Some features with the numeric covariates after them, and the names of all."""
    x = np.column_stack([features.x[rows, columns], *(own.values[rows] for own in numbers)])
    return x, [*features.names[columns].tolist(), *(covariate.column for covariate in numbers)]


def _dates(
    features: Features, gone: set[int], numbers: list[Covariate], time: ndarray
) -> tuple[dict[int, str], dict[int, str]]:
    """Of features, both dates of a pair; of covariates only the later, as age is at baseline."""
    columns = np.setdiff1d(leaks.date_like(features.x), list(gone))
    rows = spread_over(len(time), _ROWS_FOR_EQUATIONS)
    x, names = _beside(features, rows, columns, numbers)
    of_features: dict[int, str] = {}
    of_covariates: dict[int, str] = {}
    for later, earlier in leaks.find_date_pairs(x, time[rows]):
        reason = f"{names[later]} less {names[earlier]} is the time"
        of_features |= {int(columns[k]): reason for k in (later, earlier) if k < len(columns)}
        if later >= len(columns):
            of_covariates[later - len(columns)] = reason
    return of_features, of_covariates


def _scores(
    features: Features, gone: set[int], numbers: list[Covariate], outcome: Outcome
) -> dict[int, str]:
    columns = np.setdiff1d(scores.most_associated(features.x, outcome), list(gone))
    stored = [c for c in numbers if (suggestion := hint(c.column)) and suggestion.kind == "score"]
    rows = spread_over(len(features.x), _ROWS_FOR_EQUATIONS)
    x, names = _beside(features, rows, columns, [c for c in numbers if c not in stored])
    found, own = {}, x[:, : len(columns)]
    for score, terms in scores.find_scores(x, outcome.take(rows), len(columns)).items():
        for index in scores.find_followers(own, x[:, score]):
            found[int(columns[index])] = f"it follows from the score {names[score]}"
        found[int(columns[score])] = f"a score computed from {some((names[k] for k in terms), 3)}"
    for covariate in stored:
        for index in scores.find_followers(own, covariate.values[rows]):
            found.setdefault(int(columns[index]), f"it follows from the score {covariate.column}")
    return found


def _amend_covariates(
    covariates: list[Covariate], found: dict[int, str], table: str, request: Request
) -> list[str]:
    """Returns the findings about clinical columns, and those in the `table` of features."""
    findings = []
    for index, reason in sorted(found.items()):
        covariate = covariates[index]
        if covariate.decision.reason == KEPT:
            request.ledger.alert(
                f"data.keep makes {covariate.column} a covariate, though {reason}."
            )
            continue
        if covariate.chosen:
            raise SettingError(
                "covariates",
                request.settings.covariates,
                f"{covariate.column} gives the outcome away: {reason}. Leave it out or, if it was "
                f"known at baseline, add data.keep=[{covariate.column}].",
            )
        if covariate.decision.role is Role.CLINICAL or covariate.table == table:
            findings.append(f"{covariate.column} ({reason})")
        covariate.decision = Decision(Role.SET_ASIDE, reason)
    return findings
