"""The search for the smallest design that meets a goal. Each step is read off the finished jobs."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy import ndarray

from hetbench.core.job import Job
from hetbench.numerics.crossing import crossing, crossing_interval

PATIENTS, CENTERS = "generator.n", "generator.centers"
CONFIRMATION = "confirmation"
# The search stops refining once the sizes either side of the goal are this close.
_CLOSE = 1.3
# Far from any seed that a user would type.
SEED_STEP = 1_000_000_007


@dataclass(frozen=True, eq=False)
class Trial:
    """One design's simulated studies: their scores, and which met the goal or selected nothing."""

    index: int
    job: Job
    scores: ndarray
    met: ndarray
    empty: ndarray

    @property
    def n(self) -> int:
        return int(self.job.setting(PATIENTS))

    @property
    def centers(self) -> int | None:
        return self.job.setting(CENTERS)

    @property
    def chance(self) -> float:
        return float(self.met.mean())


@dataclass(frozen=True, eq=False)
class Search:
    """All trials under one set of assumptions, in the order in which they were run."""

    trials: list[Trial]
    chance: float

    @property
    def by_centers(self) -> dict[int | None, list[Trial]]:
        groups: dict[int | None, list[Trial]] = {}
        for trial in sorted(self.trials, key=lambda trial: (trial.centers or 0, trial.n)):
            groups.setdefault(trial.centers, []).append(trial)
        return groups

    @property
    def confirmations(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.job.purpose == CONFIRMATION]

    @property
    def confirmed(self) -> Trial | None:
        """Each further attempt is another chance to pass by luck, so the second must clear the
        goal by one standard error, and later ones by two."""
        for attempt, trial in enumerate(self.confirmations):
            error = math.sqrt(self.chance * (1 - self.chance) / len(trial.met))
            if trial.chance >= min(self.chance + min(attempt, 2) * error, 1):
                return trial
        return None

    def needed(self, centers: int | None) -> float:
        """Patients, from all trials so far; see `crossing` for the answers outside their range."""
        trials = self.by_centers[centers]
        sizes, group = np.unique([trial.n for trial in trials], return_inverse=True)
        successes = np.bincount(group, [trial.met.sum() for trial in trials])
        return crossing(
            sizes, successes, np.bincount(group, [len(t.met) for t in trials]), self.chance
        )

    def interval(self, centers: int | None) -> tuple[float, float]:
        trials = self.by_centers[centers]
        seeds = [trial.job.config["seed"] for trial in trials]
        sizes = np.array([trial.n for trial in trials])
        return crossing_interval(sizes, [trial.met for trial in trials], seeds, self.chance)

    def next_jobs(self, confirming_replicates: int) -> list[Job]:
        if self.confirmed:
            return []
        if not self.confirmations and (finer := self._refinements()):
            return finer
        designs = [
            (n, own[0])
            for centers, own in self.by_centers.items()
            if (n := self._candidate(centers))
        ]
        if not designs:
            return []
        n, model = min(designs, key=lambda design: design[0])
        seed = (
            self.trials[0].job.config["seed"] + SEED_STEP * (len(self.confirmations) + 1)
        ) % 2**63
        job = model.job.with_settings(
            {PATIENTS: n, "seed": seed, "replicates": confirming_replicates}
        )
        return [replace(job, purpose=CONFIRMATION)]

    def _refinements(self) -> list[Job]:
        """One more size for each number of centers, between the two that enclose the goal."""
        jobs = []
        for centers, trials in self.by_centers.items():
            needed = self.needed(centers)
            below = [t.n for t in trials if t.n < needed]
            above = [t.n for t in trials if t.n >= needed]
            if below and above and above[0] > _CLOSE * below[-1]:
                n = _rounded_up(min(max(needed, 1.12 * below[-1]), above[0] / 1.12))
                if n < above[0]:
                    jobs.append(trials[0].job.with_settings({PATIENTS: n}))
        return jobs

    def _candidate(self, centers: int | None) -> int | None:
        """The size to confirm next. Each failure doubles the step, so that the search ends."""
        trials = self.by_centers[centers]
        failed = [trial.n for trial in trials if trial.job.purpose == CONFIRMATION]
        needed, largest = self.needed(centers), trials[-1].n
        if needed == math.inf or largest in failed:
            return None
        least = max(failed) * (1 + 0.1 * 2 ** (len(failed) - 1)) if failed else 0
        wanted = max(needed, least)
        return min(_rounded_up(wanted), largest) if wanted else trials[0].n


# By the values of the sweep's other factors.
Searches = dict[tuple[Any, ...], Search]


def _rounded_up(n: float) -> int:
    """To about two digits."""
    step = 1 if n < 50 else 5 if n < 200 else 10 if n < 2000 else 100
    return step * math.ceil(n / step - 1e-9)
