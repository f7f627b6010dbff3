"""The scores of a sweep's refitted recipes in held-out patients."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from hetbench.components.analyses.appraisal.evidence import Contender
from hetbench.components.analyses.jobs import LEAK, clinical_job
from hetbench.components.analyses.naming import option_name, recipe_names
from hetbench.components.analyses.scores import at_horizon
from hetbench.core.inference.claims import Claim
from hetbench.core.inference.estimates import Estimates, by_replicate, read_estimates
from hetbench.core.inference.means import NOT_HELD_OUT
from hetbench.core.inference.scales import Scale
from hetbench.core.sweep import Sweep

if TYPE_CHECKING:
    from pandas import DataFrame

ACROSS_STUDIES = ("leave_one_study_out", "across")


class Arm(NamedTuple):
    """One way in which a recipe was scored."""

    job: int
    estimator: str


@dataclass(frozen=True, eq=False)
class Recipes:
    """`jobs` met the same patients. Those that differ only in their validation are one recipe."""

    sweep: Sweep
    jobs: list[int]
    metric: str
    chance: float | None

    @cached_property
    def estimates(self) -> dict[int, Estimates]:
        return read_estimates(self.sweep, "replicates", lambda rows: self._by(rows, "estimator"))

    @cached_property
    def arms(self) -> dict[str, list[Arm]]:
        """By the name of each recipe that has a score. They keep the sweep's order, so that none
        is picked for its result, but leaks come last."""
        arms: dict[str, list[Arm]] = {}
        names = recipe_names(self.sweep, self.jobs)
        for job in sorted(self.jobs, key=lambda job: self.sweep.jobs[job].leak):
            for estimator in self._estimators(job):
                arms.setdefault(names[job], []).append(Arm(job, estimator))
        return arms

    def main_arm(self, name: str) -> Arm:
        """The first, but never that of a study's own folds if it was also tested in others."""
        arms = self.arms[name]
        return next((arm for arm in arms if arm.estimator != "within"), arms[0])

    def arm_across_studies(self, name: str) -> Arm | None:
        found = (arm for kind in ACROSS_STUDIES for arm in self.arms[name] if arm.estimator == kind)
        return next(found, None)

    def arm_within_studies(self, name: str, across: Arm) -> Arm | None:
        """The counterpart of `across` that trains on patients from the test study."""
        if across.estimator == "across":
            return next((arm for arm in self.arms[name] if arm == (across.job, "within")), None)
        by_study = (*ACROSS_STUDIES, "within")
        return next((arm for arm in self.arms[name] if arm.estimator not in by_study), None)

    def how(self, arm: Arm) -> str:
        """The validation in words."""
        labels = self.sweep.jobs[arm.job].labels
        keys = [k for k in self.sweep.varying if k.startswith("validation.")]
        named = {"validation": labels["validation"], "estimator": arm.estimator}
        if labels["validation"] == "study_or_kfold":
            named = {"validation": arm.estimator}
        return option_name(self.sweep.words, named | {key: labels[key] for key in keys})

    def score(self, arm: Arm) -> Claim:
        return self._unless_leaking(Claim.of(self._of(arm), self.chance or 0.0, self._scale), arm)

    def difference(self, first: Arm, second: Arm) -> Claim:
        return self._unless_leaking(Claim.of(self._of(first) - self._of(second)), first, second)

    def contender(self, name: str, arm: Arm) -> Contender:
        job = clinical_job(self.sweep, arm.job)
        if job is None or job == arm.job or arm.estimator not in self._estimators(job):
            return Contender(name, arm.job, self.score(arm))
        rival = Arm(job, arm.estimator)
        lead = self.difference(arm, rival)
        return Contender(name, arm.job, self.score(arm), self.score(rival), lead)

    def by_study(self, arm: Arm) -> dict[str, Claim]:
        """The score in each study that was left out."""

        def reshape(rows: "DataFrame") -> "DataFrame":
            return self._by(rows[rows["role"] == "across"], "test")

        return {
            study: Claim.of(found.pick([study]), self.chance or 0.0, self._scale)
            for found in read_estimates(self.sweep, "scores", reshape, [arm.job]).values()
            for study in found.replicates
        }

    @property
    def _scale(self) -> Scale:
        return Scale.of(self.sweep.manifest.metrics[self.metric])

    def _estimators(self, job: int) -> Iterator[str]:
        if job in self.estimates:
            scored = self.estimates[job].replicates.dropna(axis=1, how="all")
            yield from (name for name in scored if name not in NOT_HELD_OUT)

    def _by(self, rows: "DataFrame", key: str) -> "DataFrame":
        return by_replicate(at_horizon(rows[rows["metric"] == self.metric], None), [key])

    def _of(self, arm: Arm) -> Estimates:
        return self.estimates[arm.job].pick([arm.estimator]).averaged()

    def _unless_leaking(self, claim: Claim, *arms: Arm) -> Claim:
        leaks = any(self.sweep.jobs[arm.job].leak for arm in arms)
        return Claim(claim.estimate, note=LEAK) if leaks else claim
