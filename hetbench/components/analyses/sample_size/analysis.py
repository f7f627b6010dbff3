import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from hetbench.components.analyses.naming import metric_words
from hetbench.components.analyses.pilot import (
    STATE_A_SIGNAL,
    lack_of_signal,
    pilot_evidence,
    stated_signal,
)
from hetbench.components.analyses.sample_size.curves import (
    chance_of,
    curve_findings,
    patient_range,
    prefix,
)
from hetbench.components.analyses.sample_size.search import (
    CENTERS,
    PATIENTS,
    Search,
    Searches,
    Trial,
)
from hetbench.components.analyses.scores import at_horizon, check_metric
from hetbench.core.component import Count, Fraction, NonNegative, component
from hetbench.core.contracts import Analysis
from hetbench.core.errors import SettingError, UserError, counted
from hetbench.core.job import Job
from hetbench.core.sweep import Finding, Manifest, Sweep

if TYPE_CHECKING:
    from pandas import DataFrame

_DRAWS_FOR_EVENTS = 60


@component("analysis", "sample_size")
class SampleSize(Analysis):
    """The fewest patients with which a study meets a goal, confirmed on fresh seeds.

    It refines the sweep over `generator.n` for each `generator.centers`. A design that fails its
    confirmation gives way to the next larger one. A study whose fit fails or selects nothing has
    missed the goal. A pilot that cannot be told from noise gets no plan.

    metric: what the goal is about. It is read in a new center, if the generator has one.
    target: the score to reach, or for a metric such as `fdr` not to exceed. It must be given,
        except for concordance, where it is 0.65.
    chance: the share of studies that must do so.
    time: where a curve is read; by default at its last time.
    confirmation: the number of fresh studies that confirm a design.
    """

    metric: str = "concordance"
    target: float | None = None
    chance: Fraction = 0.8
    time: NonNegative | None = None
    confirmation: Count = 400

    reads = {"signature_size"}

    def __post_init__(self) -> None:
        if self.target is None and self.metric == "concordance":
            object.__setattr__(self, "target", 0.65)

    def check(self, manifest: Manifest) -> None:
        check_metric(self.metric, manifest)
        info = manifest.metrics[self.metric]
        low, high = -math.inf if info.low is None else info.low, info.high or math.inf
        if self.target is None or not low <= self.target <= high:
            problem = f"the goal for {self.metric} needs a target between {low:g} and {high:g}."
            raise SettingError("target", self.target, problem)
        for job in manifest.jobs:
            if job.setting(PATIENTS) is None or job.labels["validation"] != "external":
                raise UserError(
                    f"analysis=sample_size needs validation=external and sizes to try, as in "
                    f"{PATIENTS}=100,200,400."
                )

    def next_jobs(self, sweep: Sweep) -> list[Job]:
        searches = self._searches(sweep).values()
        supported = [own for own in searches if not lack_of_signal(sweep, own.trials[0].index)]
        added = [job for search in supported for job in search.next_jobs(self.confirmation)]
        keys = dict.fromkeys(key for job in [*sweep.jobs, *added] for key in job.labels)
        return [job.labelled_by(keys) for job in [*sweep.jobs, *added]]

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        import pandas as pd

        answers, lines, supported = [], [], {}
        for case, search in self._searches(sweep).items():
            if reason := lack_of_signal(sweep, search.trials[0].index):
                answer, line = {"reachable": False}, f"No plan: {reason}"
            else:
                answer, supported[case] = self._answer(sweep, search), search
                line = f"{self._in_words(answer, search)} {_basis(sweep, search)}".rstrip()
            answers.append(dict(case) | answer)
            lines.append(prefix(case, sweep.words) + line)
        yield Finding(
            "sample_size",
            "The smallest design that meets the goal",
            "The chance is the share of fresh simulated studies that met the goal. The range of "
            "patients holds the smallest sufficient number. Both are 95% intervals, and cover the "
            "luck of the simulation but not its assumptions. The range of events is what 95% of "
            "such studies would observe.",
            pd.DataFrame(answers),
            headline=[f"Goal: {self._goal(sweep)}.", *lines],
        )
        if supported:
            yield from curve_findings(supported, self.chance, sweep.words)

    def _searches(self, sweep: Sweep) -> Searches:
        """One search for each combination of the sweep's other factors."""
        planned = [job for job in sweep.jobs if not job.purpose]
        keys = [
            key
            for key in sweep.labels
            if key not in (PATIENTS, CENTERS, "seed") and len({j.labels[key] for j in planned}) > 1
        ]
        cases: dict[tuple[Any, ...], list[Trial]] = {}
        for index, rows in sweep.by_job():
            job = sweep.jobs[index]
            if trial := self._trial(sweep, index, rows):
                cases.setdefault(tuple((key, job.labels[key]) for key in keys), []).append(trial)
        return {case: Search(trials, self.chance) for case, trials in cases.items()}

    def _trial(self, sweep: Sweep, index: int, rows: "DataFrame") -> Trial | None:
        sizes = rows[rows["metric"] == "signature_size"]
        rows = at_horizon(rows[rows["metric"] == self.metric], self.time)
        if rows.empty:
            return None
        last = rows.iloc[-1]
        test = "new_center" if "new_center" in set(rows["test"]) else last["test"]
        rows = rows[(rows["train"] == last["train"]) & (rows["test"] == test)]
        of_nothing = sizes[(sizes["train"] == last["train"]) & (sizes["value"] == 0)]
        empty = rows["replicate"].isin(of_nothing["replicate"]).to_numpy()
        if sweep.jobs[index].setting("model.features") is False:  # a clinical model selects none
            empty = np.zeros_like(empty)
        sign = sweep.manifest.metrics[self.metric].sign
        scores = rows["value"].to_numpy()
        met = (sign * (scores - self.target) >= 0) & ~empty
        return Trial(index, sweep.jobs[index], scores, met, empty)

    def _goal(self, sweep: Sweep) -> str:
        info = sweep.manifest.metrics[self.metric]
        rows = sweep.summary[sweep.summary["metric"] == self.metric]
        place = " in a new center" if "new_center" in set(rows["test"]) else " in new patients"
        # A score of the fit itself is the same in every test cohort.
        of_fit = rows["test"].nunique() > 1 == rows.groupby("job")["mean"].nunique().max()
        bound = "at least" if info.direction == "higher" else "at most"
        name = metric_words(sweep, self.metric, self.time)
        return (
            f"a chance of {100 * self.chance:g}% that the {name} "
            f"is {bound} {self.target:g}{'' if of_fit else place}"
        )

    def _answer(self, sweep: Sweep, search: Search) -> dict[str, Any]:
        if (trial := search.confirmed) is None:
            return {"reachable": False}
        answer: dict[str, Any] = {"reachable": True, "patients": trial.n, "centers": trial.centers}
        answer["patients_low"], answer["patients_high"] = np.round(search.interval(trial.centers))
        draws = (sweep.draw(trial.index, r) for r in range(_DRAWS_FOR_EVENTS))
        outcomes = [list(draw.train.values())[-1].outcome for draw in draws]
        if outcomes[0].kind != "continuous":
            events = np.array([outcome.event.sum() for outcome in outcomes])
            ends = np.round(events.mean() + np.array([0, -1.96, 1.96]) * events.std(ddof=1))
            names = ("events", "events_low", "events_high")
            answer |= zip(names, np.clip(ends, 0, trial.n).astype(int).tolist(), strict=True)
        return answer | chance_of(trial)

    def _in_words(self, answer: dict[str, Any], search: Search) -> str:
        largest = max(trial.n for trial in search.trials)
        if (trial := search.confirmed) is None:
            fair = search.confirmations or search.trials
            best = max(fair, key=lambda trial: (trial.chance, trial.n))
            ends = "{chance_low:.0%} to {chance_high:.0%}".format(**chance_of(best))
            return (
                f"The goal is not reachable with up to {largest:,} patients. At best, with "
                f"{best.n:,}, {best.chance:.0%} of the simulated studies met it "
                f"(95% interval {ends}). {_shortfall(best)} {self._remedy(best)}"
            )
        text = f"Plan for {trial.n:,} patients"
        text += f" from {counted(trial.centers, 'center')}" if trial.centers else ""
        if "events" in answer:
            text += ", which gives about {events:,} events ({events_low:,} to {events_high:,})"
        text += (
            f". Of {len(trial.met):,} fresh simulated studies of that design, "
            "{chance:.0%} met the goal (95% interval {chance_low:.0%} to {chance_high:.0%}). "
        )
        if failed := len(search.confirmations) - 1:
            text += f"Before it, {counted(failed, 'design')} had failed that ever stricter test. "
        needed = patient_range(
            search, trial.centers, answer["patients_low"], answer["patients_high"]
        )
        return (
            text.format(**answer)
            + f"The chance first reaches {self.chance:.0%} at {needed} patients (95% interval)."
        )

    def _remedy(self, trial: Trial) -> str:
        ceiling = trial.job.setting("generator.concordance")
        if self.metric == "concordance" and ceiling is not None and ceiling <= self.target:
            return f"No size will do, since the true model itself has only {ceiling:g}."
        return (
            f"Unless the signal is too weak for any size, more patients may do: raise `{PATIENTS}`."
        )


def _shortfall(trial: Trial) -> str:
    sentences = []
    if trial.empty.any():
        sentences.append(f"In {trial.empty.mean():.0%}, no feature was selected.")
    if np.isfinite(scores := trial.scores[~trial.empty]).any():
        whose = "The others'" if trial.empty.any() else "Their"
        sentences.append(f"{whose} typical score was {np.nanmedian(scores):.3f}.")
    return " ".join(sentences) or "No study could be scored."


def _basis(sweep: Sweep, search: Search) -> str:
    """Where the signal of a study that imitates a pilot comes from."""
    job = search.trials[0].index
    if (evidence := pilot_evidence(sweep, job)) is None:
        return stated_signal(sweep, job)
    text = f"This rests on the pilot's {evidence}."
    return text if search.confirmed else f"{text} {STATE_A_SIGNAL}"
