"""The answers about a recipe that is refitted in every split."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from hetbench.components.analyses.appraisal import sentences
from hetbench.components.analyses.appraisal.calibration import held_out_calibration
from hetbench.components.analyses.appraisal.calibration_answer import on_calibration
from hetbench.components.analyses.appraisal.evidence import (
    Calibration,
    Contender,
    Yardstick,
    ranking_yardstick,
)
from hetbench.components.analyses.appraisal.patients import UNCHECKED, Patients
from hetbench.components.analyses.appraisal.recipes import Arm, Recipes
from hetbench.components.analyses.appraisal.worries import common_worries
from hetbench.components.analyses.beyond_clinical import CORRELATION, ITS_SCALE
from hetbench.components.analyses.held_out import TEST_SET, outcome_of
from hetbench.components.analyses.naming import metric_words
from hetbench.components.analyses.wording import (
    CANNOT_TELL,
    figures,
    paragraph,
    point,
    reconciled,
)
from hetbench.core.inference.claims import Claim
from hetbench.core.sweep import Sweep

if TYPE_CHECKING:
    from pandas import DataFrame

_OFTEN = 0.1


@dataclass(frozen=True, eq=False)
class Refitted:
    """`added` has, by job, the evidence that the features add to the clinical data."""

    recipes: Recipes
    added: dict[int, Claim]

    @property
    def sweep(self) -> Sweep:
        return self.recipes.sweep

    @cached_property
    def ranked(self) -> list[Contender]:
        """The best first."""
        recipes = self.recipes
        found = [recipes.contender(name, recipes.main_arm(name)) for name in recipes.arms]
        return sorted(found, key=lambda own: -self._sign * own.score.estimate)

    @cached_property
    def yardstick(self) -> Yardstick:
        name = metric_words(self.sweep, self.recipes.metric)
        if self.recipes.metric in ("concordance", "auc"):
            return ranking_yardstick(name, outcome_of(self._predictions).kind)
        meaning = f"{'Higher' if self._sign > 0 else 'Lower'} is better."
        return Yardstick(name, self._sign, self.recipes.chance, meaning)

    @cached_property
    def patients(self) -> Patients | None:
        return Patients.of(self.sweep, self._main.job)

    def answers(self) -> list[str]:
        recipes, (best, *others) = self.recipes, self.ranked
        how = f"in held-out patients, by {recipes.how(self._main)}"
        outcome = self.patients.on_the_outcome() if self.patients else ""
        answers = [paragraph(sentences.on_the_score(self.ranked, self.yardstick, how), outcome)]
        if others:
            gaps = [recipes.difference(self._main, recipes.main_arm(own.name)) for own in others]
            answers.append(sentences.on_the_models(self.ranked, gaps, self.yardstick))
        if self.sweep.jobs[best.job].labels["model"] != "clinical":
            clinical = sentences.on_the_clinical_model(self.ranked, self.yardstick)
            answers.append(paragraph(sentences.BEATS, clinical, self._on_added_value()))
        return answers + sentences.closing(
            self._on_transfer(), self._on_calibration(), self._worries()
        )

    @property
    def _sign(self) -> int:
        return self.sweep.manifest.metrics[self.recipes.metric].sign

    @property
    def _main(self) -> Arm:
        return self.recipes.main_arm(self.ranked[0].name)

    @property
    def _across(self) -> Arm | None:
        return self.recipes.arm_across_studies(self.ranked[0].name)

    @cached_property
    def _predictions(self) -> "DataFrame":
        return self.sweep.table("predictions", job=self._main.job)

    def _on_added_value(self) -> str:
        claim = self.added.get(self._main.job)
        if claim is None or not claim.high > claim.low:
            return ""
        verdict = "do add" if claim.side(len(self.ranked)) > 0 else "are not shown to add"
        return paragraph(
            f"The features {verdict} to the clinical data. {CORRELATION} is {figures(claim)}, "
            f"{ITS_SCALE}.",
            reconciled(claim, len(self.ranked), "models"),
        )

    def _on_transfer(self) -> str:
        recipes, name, among = self.recipes, self.ranked[0].name, len(self.ranked)
        if (across := self._across) is None:
            if self._predictions["study"].nunique() > 1:
                return "Not tested. To test it, add `validation=kfold,leave_one_study_out`."
            return (
                f"{CANNOT_TELL}, since all patients come from one study. Test the saved model in "
                "another with `hetbench validate`."
            )
        elsewhere = recipes.contender(name, across)
        within = recipes.arm_within_studies(name, across)
        change = recipes.difference(across, within) if within else Claim()
        spread, wrong = sentences.on_the_studies(recipes.by_study(across), self.yardstick)
        training = "a single other study" if across.estimator == "across" else "all other studies"
        text = f"Trained on {training}, it has {figures(elsewhere.score)} in the study left out"
        if elsewhere.clinical and elsewhere.lead and across != self._main:
            text += (
                f", and the clinical model {point(elsewhere.clinical)}: a difference of "
                f"{figures(elsewhere.lead)}"
            )
        return paragraph(
            self._transfer_verdict(elsewhere.score, self._sign * change.side(among) < 0, wrong),
            f"{text}.",
            reconciled(elsewhere.score, among, "models") if recipes.chance else "",
            spread,
            self._on_shared_studies(within, change) if within else "",
            self._on_single_studies(across),
        )

    def _on_shared_studies(self, within: Arm, change: Claim) -> str:
        return (
            f"With patients of the test study in training ({self.recipes.how(within)}), it has "
            f"{point(self.recipes.score(within))}, so doing without them changes the score by "
            f"{figures(change)}."
        )

    def _on_single_studies(self, across: Arm) -> str:
        """Accounts for a second score across studies, which the figure shows beside the first."""
        arms = self.recipes.arms[self.ranked[0].name]
        single = next((arm for arm in arms if arm.estimator == "across"), across)
        if single == across:
            return ""
        return (
            "Trained on a single other study, and so on fewer patients, it has "
            f"{figures(self.recipes.score(single))}."
        )

    def _transfer_verdict(self, score: Claim, drops: bool, wrong: list[str]) -> str:
        if not score.has_interval:
            return sentences.without_interval(score)
        side = score.side(len(self.ranked)) if self.recipes.chance else 0
        if side < 0:
            return "No: in other studies it does no better than chance."
        if wrong:
            return "Not to all of them."
        if drops:
            return "Partly: it does worse there." if side else "Poorly: it does worse there."
        return "Yes, on average over these studies." if side else f"{CANNOT_TELL}."

    @cached_property
    def _calibration(self) -> tuple[Arm, Calibration | None]:
        """In studies that were left out if possible, which is the harder test."""
        for arm in dict.fromkeys(filter(None, [self._across, self._main])):
            if self.sweep.jobs[arm.job].leak:
                continue
            if found := held_out_calibration(self.sweep, arm.job, arm == self._across):
                return arm, found
        return self._main, None

    def _on_calibration(self) -> str:
        arm, found = self._calibration
        if self.sweep.jobs[arm.job].leak:
            return sentences.without_interval(self.recipes.score(arm))
        if found is None:
            return "Not tested: the model ranks patients, but predicts no risks."
        return on_calibration(found, len(self.ranked))

    def _worries(self) -> list[str]:
        rows, job = self._predictions, self._main.job
        outcome = outcome_of(rows.drop_duplicates("sample"))
        worries = sentences.on_its_use(self.ranked, self.yardstick, self._calibration[1])
        if self.ranked[0].lead is not None or job in self.added:
            worries += self.patients.on_clinical_gaps() if self.patients else [UNCHECKED]
        worries += sentences.on_few_events([outcome])
        scores = rows.groupby(TEST_SET)["score"]
        if (blind := (scores.nunique() == 1)[scores.size() > 1].mean()) >= _OFTEN:
            worries.append(
                f"In {blind:.0%} of the test sets, the model had found nothing and gave everyone "
                "the same score."
            )
        if self.sweep.jobs[job].leak:
            worries.append("It was tuned on the test patients too, which flatters every score.")
        if len(self.ranked) > 1:
            worries.append(
                f"The best of {len(self.ranked)} scores is flattered by luck; "
                "`experiment=discover` gives an honest score for such a choice."
            )
        return worries + common_worries(self.sweep, job)
