import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from hetbench.components.analyses.sample_size.search import (
    CENTERS,
    CONFIRMATION,
    PATIENTS,
    Search,
    Trial,
)
from hetbench.components.analyses.shared import at_horizon, check_metric
from hetbench.core.component import Count, Fraction, NonNegative, component
from hetbench.core.errors import SettingError, UserError, counted
from hetbench.core.plotting import color, label, legend, panels, plain_log_axis
from hetbench.core.sweep import Finding, Job, Manifest, Sweep
from hetbench.numerics.crossing import wilson_interval

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame

_DRAWS_FOR_EVENTS = 60


@component("analysis", "sample_size")
class SampleSize:
    """The fewest patients with which a study meets a goal, confirmed on fresh seeds.

    It refines the sweep over `generator.n` for each `generator.centers`. A design that fails its
    confirmation gives way to the next larger one. A study whose fit fails has missed the goal.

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
        added = [job for search in searches for job in search.next_jobs(self.confirmation)]
        keys = dict.fromkeys(key for job in [*sweep.jobs, *added] for key in job.labels)
        return [job.labelled_by(keys) for job in [*sweep.jobs, *added]]

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        import pandas as pd

        searches, goal = self._searches(sweep), self._goal(sweep)
        answers = [dict(case) | self._answer(sweep, search) for case, search in searches.items()]
        lines = [
            _prefix(case) + self._in_words(answer, search)
            for (case, search), answer in zip(searches.items(), answers, strict=True)
        ]
        yield Finding(
            "sample_size",
            "The smallest design that meets the goal",
            "`chance` is the share of fresh simulated studies that met the goal. The smallest "
            "sufficient number of patients lies between `patients_low` and `patients_high`. Both "
            "are 95% intervals, and cover the luck of the simulation but not its assumptions. "
            "`events_low` to `events_high` is what 95% of such studies would observe.",
            pd.DataFrame(answers),
            headline=[f"Goal: {goal}.", *lines],
        )
        yield Finding(
            "sample_size_curves",
            "Chance of meeting the goal",
            "Each dot is the share of simulated studies that met the goal, with its 95% interval. "
            "Stars are confirmations on fresh seeds, and the dashed line is the chance asked for.",
            _table(searches, lambda search: map(_trial_row, search.trials)),
            self._figure(searches),
        )
        yield Finding(
            "sample_size_by_centers",
            "Patients needed for each number of centers",
            "Read off the curves, with 95% intervals. Where these overlap, the simulation does not "
            "favor either design, and the more practical one will do.",
            _table(searches, _needs_by_centers),
        )

    def _searches(self, sweep: Sweep) -> dict[tuple[Any, ...], Search]:
        """One search for each combination of the sweep's other factors."""
        sign = 1 if sweep.manifest.metrics[self.metric].direction == "higher" else -1
        planned = [job for job in sweep.jobs if not job.purpose]
        keys = [
            key
            for key in sweep.labels
            if key not in (PATIENTS, CENTERS, "seed") and len({j.labels[key] for j in planned}) > 1
        ]
        cases: dict[tuple[Any, ...], list[Trial]] = {}
        for index, rows in sweep.by_job():
            job, rows = (
                sweep.jobs[index],
                at_horizon(rows[rows["metric"] == self.metric], self.time),
            )
            if rows.empty:
                continue
            last = rows.iloc[-1]
            test = "new_center" if "new_center" in set(rows["test"]) else last["test"]
            rows = rows[(rows["train"] == last["train"]) & (rows["test"] == test)]
            scores = rows["value"].to_numpy()
            trial = Trial(index, job, scores, sign * (scores - self.target) >= 0)
            cases.setdefault(tuple((key, job.labels[key]) for key in keys), []).append(trial)
        return {case: Search(trials, self.chance) for case, trials in cases.items()}

    def _goal(self, sweep: Sweep) -> str:
        info = sweep.manifest.metrics[self.metric]
        rows = sweep.summary[sweep.summary["metric"] == self.metric]
        place = " in a new center" if "new_center" in set(rows["test"]) else " in new patients"
        # A score of the fit itself is the same in every test cohort.
        of_fit = rows["test"].nunique() > 1 == rows.groupby("job")["mean"].nunique().max()
        bound = "at least" if info.direction == "higher" else "at most"
        return (
            f"a chance of {100 * self.chance:g}% that the {info.title[0].lower()}{info.title[1:]} "
            f"is {bound} {self.target:g}{place * (not of_fit)}"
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
        return answer | _chance(trial)

    def _in_words(self, answer: dict[str, Any], search: Search) -> str:
        largest = max(trial.n for trial in search.trials)
        if (trial := search.confirmed) is None:
            fair = search.confirmations or search.trials
            best = max(fair, key=lambda trial: (trial.chance, trial.n))
            typical = np.nanmedian(best.scores) if np.isfinite(best.scores).any() else math.nan
            return (
                f"The goal is not reachable with up to {largest:,} patients. At best, with "
                f"{best.n:,}, {best.chance:.0%} of the simulated studies met it, and their typical "
                f"score was {typical:.3f}. {self._remedy(best)}"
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
        needed = _range(search, trial.centers, answer["patients_low"], answer["patients_high"])
        return (
            text.format(**answer)
            + f"The chance first reaches {self.chance:.0%} at {needed} patients (95% interval)."
        )

    def _remedy(self, trial: Trial) -> str:
        ceiling = trial.job.setting("generator.concordance")
        if self.metric == "concordance" and ceiling is not None and ceiling <= self.target:
            return f"No size will do, since the true model itself has only {ceiling:g}."
        return f"Unless the signal is too weak for any size, a larger {PATIENTS} may do."

    def _figure(self, searches: dict[tuple[Any, ...], Search]) -> "Figure":
        figure, axes = panels(len(searches), height=3.4, sharey=True)
        for ax, (case, search) in zip(axes, searches.items(), strict=True):
            for position, (centers, trials) in enumerate(search.by_centers.items()):
                name, shade = (
                    counted(centers, "center") if centers else "as observed",
                    color(position),
                )
                swept = [trial for trial in trials if trial.job.purpose != CONFIRMATION]
                ax.plot(
                    [t.n for t in swept], [t.chance for t in swept], "o-", c=shade, ms=3, label=name
                )
                for trial in trials:
                    ends = wilson_interval(trial.met.sum(), len(trial.met))
                    ax.vlines(trial.n, *ends, shade, lw=1, alpha=0.5)
                    if trial not in swept:
                        ax.plot(trial.n, trial.chance, "*", c=shade, mec="k", mew=0.5, ms=12)
            ax.axhline(self.chance, color="#555555", ls="--", lw=0.9)
            ax.set(title=_prefix(case).rstrip(": "), xlabel="Patients", ylim=(-0.03, 1.03))
            plain_log_axis(ax, [trial.n for trial in search.trials])
        axes[0].set_ylabel("Chance of meeting the goal")
        legend(figure)
        return figure


def _prefix(case: tuple[Any, ...]) -> str:
    return ", ".join(f"{key}={label(value)}" for key, value in case) + ": " * bool(case)


def _chance(trial: Trial) -> dict[str, float]:
    low, high = wilson_interval(trial.met.sum(), len(trial.met))
    return {"chance": trial.chance, "chance_low": low, "chance_high": high}


def _trial_row(trial: Trial) -> dict[str, Any]:
    stage = trial.job.purpose or "search"
    design = {"centers": trial.centers, "patients": trial.n}
    return design | {"stage": stage, "studies": len(trial.met)} | _chance(trial)


def _size(search: Search, centers: int | None, n: float) -> str:
    trials = search.by_centers[centers]
    if 0 < n < math.inf:
        return f"{n:,.0f}"
    return f"over {trials[-1].n:,}" if n else f"{trials[0].n:,} or fewer"


def _range(search: Search, centers: int | None, low: float, high: float) -> str:
    if low == high or (low > 0 and high < math.inf):
        return " to ".join(dict.fromkeys(_size(search, centers, n) for n in (low, high)))
    if high < math.inf:
        return f"{high:,.0f} or fewer"
    return f"{low:,.0f} or more" if low else "an uncertain number of"


def _needs_by_centers(search: Search) -> Iterator[dict[str, Any]]:
    for centers in search.by_centers:
        yield {
            "centers": centers,
            "patients": _size(search, centers, search.needed(centers)),
            "95% interval": _range(search, centers, *search.interval(centers)),
        }


def _table(searches: dict[tuple[Any, ...], Search], rows_of: Any) -> "DataFrame":
    import pandas as pd

    return pd.DataFrame([dict(case) | row for case, s in searches.items() for row in rows_of(s)])
