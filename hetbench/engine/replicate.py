"""One replicate: draw its cohorts, split them, train on each split, and score on each test."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from hetbench.core.attempt import Attempt, Guard
from hetbench.core.cohort import Draw
from hetbench.core.contracts import Validation
from hetbench.core.prediction import Prediction
from hetbench.core.resampling import Split, all_splits
from hetbench.core.training import Trained, Trainer
from hetbench.engine.scoring import Place, Sheet, TestSamples, predict
from hetbench.engine.supply import Source

_NOBODY = Attempt(state="undefined", reason="the split has no test samples")


class Replicate:
    """Call `run` for each batch of splits, then `finish`. Scores go to the sheets."""

    def __init__(
        self, source: Source, number: int, guard: Guard, trainers: dict[str, Trainer]
    ) -> None:
        """`trainers` may come filled, by an earlier draw with the same training cohorts."""
        self._number, self._streams, self._guard = number, source.streams(number), guard
        self._drawn = guard.run(source.draw, number)
        self._draw: Draw = self._drawn.value if self._drawn.ok else Draw({})
        self._trainers = trainers
        for name in self._draw.train.keys() - trainers.keys():
            trainers[name] = Trainer(name, self._draw.train[name], self._streams, guard)
        self._for_external: list[tuple[Sheet, Trained, Place]] = []

    def run(self, sheets: Sequence[Sheet], start: int, stop: int | None) -> None:
        """Train and score a range of the splits of a validation that all the sheets share."""
        validation = sheets[0].planned.workflow.validation
        splitting = self._guard.run(self._splits, validation, start, stop)
        for sheet in sheets:
            sheet.report(Place(self._number, start, ""), self._drawn)
            sheet.report(Place(self._number, start, ""), splitting)
        recipes = [sheet.planned.recipe for sheet in sheets]
        for name, splits in (splitting.value or {}).items():
            trainer = self._trainers[name]
            fitted = trainer.train(recipes, [split.weights for split in splits.values()])
            for (number, split), fits in zip(splits.items(), fitted, strict=True):
                place = Place(self._number, number, split.name or name)
                self._score_split(trainer, split, place, dict(zip(sheets, fits, strict=True)))

    def finish(self) -> None:
        """Score on the external cohorts, drawing each once for all fits and then letting it go."""
        for name, makers in self._draw.external.items() if self._for_external else ():
            for number, make in enumerate(makers):
                drawn = self._guard.run(make)
                samples = TestSamples(drawn.value, self._guard) if drawn.ok else None
                for sheet, trained, place in self._for_external:
                    predicted = samples.predict(sheet.planned, trained) if samples else drawn
                    here = place._replace(test=name, cohort=number)
                    sheet.score(here, predicted, drawn.value, self._guard)

    def _splits(
        self, validation: Validation, start: int, stop: int | None
    ) -> dict[str, dict[int, Split]]:
        """By training cohort, and then by their number within the replicate."""
        found: dict[str, dict[int, Split]] = {}
        numbered = enumerate(all_splits(validation.splits, self._draw, self._streams))
        for number, (name, split) in islice(numbered, start, stop):
            found.setdefault(name, {})[number] = split
        return found

    def _score_split(
        self, trainer: Trainer, split: Split, place: Place, fits: dict[Sheet, Trained]
    ) -> None:
        cohort, everyone = trainer.cohort, dict[Sheet, Attempt]()
        for sheet, trained in fits.items():
            sheet.note_fit(place, trained.attempt)
        for test in split.tests:
            here = place._replace(role=test.role)
            if test.rows is None:
                self._for_external += [(sheet, trained, here) for sheet, trained in fits.items()]
                continue
            here, samples = here._replace(test=test.name or trainer.name), None
            for sheet, trained in fits.items():
                recipe = sheet.planned.recipe
                unskipped = all(step.at_test != "skip" for step in recipe.steps)
                if not len(test.rows):
                    predicted = _NOBODY
                elif trained.attempt.ok and recipe.fits_in_place and unskipped:
                    # Scoring the whole cohort and picking rows is cheaper than copying them.
                    if sheet not in everyone:
                        values = trainer.unlearned_values(recipe).blind()
                        everyone[sheet] = self._guard.run(
                            predict, sheet.planned, trained, values, cohort
                        )
                    predicted = _restricted(everyone[sheet], test.rows)
                else:
                    samples = samples or TestSamples(cohort.take(test.rows), self._guard)
                    predicted = samples.predict(sheet.planned, trained)
                sheet.score(here, predicted, cohort, self._guard)


def _restricted(attempt: Attempt, rows: np.ndarray) -> Attempt:
    if not attempt.ok:
        return attempt
    whole: Prediction = attempt.value
    part = replace(
        whole,
        score=whole.score[rows],
        outcome=whole.outcome.take(rows),
        study=None if whole.study is None else whole.study[rows],
        rows=rows,
    )
    return replace(attempt, value=part)
