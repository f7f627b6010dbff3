"""What the answers say of the data themselves: the outcome, and gaps in the clinical covariates."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import numpy as np

from hetbench.components.analyses.jobs import clinical_job, whole_cohort
from hetbench.components.analyses.wording import a_few, paragraph
from hetbench.core.cohort import TIMED, Cohort, is_missing, rows_by_label
from hetbench.core.errors import UserError
from hetbench.core.follow_up import PER_YEAR
from hetbench.core.sweep import Finding, Sweep

# A column whose name has only these words does not say what happened to the patients.
_EMPTY_WORDS = {"time", "event", "status", "outcome", "label", "class", "y", *PER_YEAR}
# A covariate that is missing less often, and in no whole study, costs the clinical model little.
_MANY_MISSING = 0.1
_MOST_NAMED = 5
UNCHECKED = "The data have moved or changed, so look under Methods for gaps in the clinical data."


@dataclass(frozen=True, eq=False)
class Patients:
    """Those of one job, without their features."""

    sweep: Sweep
    job: int
    cohort: Cohort

    @classmethod
    def of(cls, sweep: Sweep, job: int, studies: Collection[str] = ()) -> "Patients | None":
        """Of these studies, by default all. None if a report is made again without its data."""
        try:
            cohort = whole_cohort(sweep, job).with_features(np.arange(0))
        except UserError:
            return None
        if studies and cohort.study is not None:
            cohort = cohort.take(np.isin(cohort.study, list(studies)))
        return cls(sweep, job, cohort)

    def on_the_outcome(self) -> str:
        outcome, named, unit = self.cohort.outcome, "", ""
        columns = self._columns(("time", "event") if outcome.kind in TIMED else ("outcome",))
        if {word for name in columns for word in re.findall("[a-z]+", name.lower())} - _EMPTY_WORDS:
            named = f"The outcome is read from {a_few(f'`{name}`' for name in columns)}."
        can_be_given = "time_unit" in self.sweep.jobs[self.job].config["data"]
        if outcome.kind in TIMED and outcome.unit is None and can_be_given:
            unit = "The data do not state their unit of time; give it as in `data.time_unit=days`."
        return paragraph(named, unit)

    def on_clinical_gaps(self) -> list[str]:
        """A worry, if the gaps are large enough to weaken a model of the clinical data."""
        absent, gaps = self._absent(), []
        if empty := [name for name, own in absent.items() if own and own == self._covariates]:
            gaps.append(
                f"every covariate is absent in {a_few(filter(None, empty)) or 'these data'}"
            )
        missing = {name: is_missing(self.cohort.covariates[name]) for name in self._covariates}
        for name in sorted(missing, key=lambda name: -missing[name].mean()):
            lacking = sum(name in own for own in absent.values())
            share = missing[name].mean()
            if lacking > len(empty):
                gaps.append(
                    f"{name} is absent in {lacking} of {len(absent)} studies "
                    f"({share:.0%} of patients)"
                )
            elif self._share_where_recorded(name) >= _MANY_MISSING:
                gaps.append(f"{name} is missing for {share:.0%} of patients")
        if not gaps:
            return []
        return [
            "Gaps weaken the clinical data, which flatters the features in a comparison with "
            f"them: {a_few(gaps, _MOST_NAMED)}."
        ]

    def table(self) -> Iterator[Finding]:
        """Only for several studies, since the page's first line counts a single one."""
        import pandas as pd

        if len(absent := self._absent()) < 2:
            return
        rows = []
        for study, own in rows_by_label(self.cohort.study).items():
            outcome = self.cohort.outcome.take(own)
            row = {"study": study, "samples": len(outcome.value)}
            if outcome.kind != "continuous":
                row["events" if outcome.kind in TIMED else "cases"] = int(outcome.event.sum())
            if any(absent.values()):
                row["absent_covariates"] = ", ".join(absent[study]) or "none"
            rows.append(row)
        yield Finding("studies", "The studies", table=pd.DataFrame(rows), display="first")

    @property
    def _covariates(self) -> list[str]:
        """Those of the clinical model."""
        rival = clinical_job(self.sweep, self.job)
        named = None if rival is None else self.sweep.jobs[rival].setting("model.covariates")
        return named if isinstance(named, list) else list(self.cohort.clinical_covariates)

    def _absent(self) -> dict[str, list[str]]:
        """By study, the covariates that none of its patients has."""
        covariates = {name: self.cohort.covariates[name] for name in self._covariates}
        return {
            study: [name for name, values in covariates.items() if is_missing(values[rows]).all()]
            for study, rows in rows_by_label(self.cohort.study).items()
        }

    def _share_where_recorded(self, name: str) -> float:
        """That is missing, in the studies that have the covariate at all."""
        missing = is_missing(self.cohort.covariates[name])
        recorded = [missing[rows] for rows in rows_by_label(self.cohort.study).values()]
        recorded = [own for own in recorded if not own.all()]
        return float(np.concatenate(recorded).mean()) if recorded else 0.0

    def _columns(self, roles: tuple[str, ...]) -> list[str]:
        dataset = self.sweep.source(self.job).dataset
        endpoint = self.sweep.jobs[self.job].setting("generator.endpoint")
        if dataset is None or endpoint not in (None, "original"):
            return []
        return list(dict.fromkeys(own.column for own in dataset.roles if own.role in roles))
