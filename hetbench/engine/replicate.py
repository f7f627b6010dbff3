"""One replicate: split its draw, train on each split, and score on each test."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice
from typing import Any

import numpy as np

from hetbench.core.cohort import Draw
from hetbench.core.prediction import Prediction
from hetbench.core.resampling import Split, Test
from hetbench.core.streams import Streams
from hetbench.engine.attempt import Attempt, Guard
from hetbench.engine.scoring import Place, Sheet, TestSamples, predict
from hetbench.engine.training import Trained, Trainer

_NOBODY = Attempt(state="undefined", reason="the split has no test samples")


def all_splits(validation: Any, draw: Draw, streams: Streams) -> Iterator[tuple[str, Split]]:
    """Every training cohort's splits, each with the cohort's name."""
    for name, cohort in draw.train.items():
        for split in validation.splits(cohort, streams("splits", name)):
            yield name, split if cohort.excluded is None else split.without(cohort.excluded)


class Replicate:
    """Call `run` for each batch of splits, then `finish`. Scores go to the sheets."""

    def __init__(
        self, draw: Draw, streams: Streams, guard: Guard, trainers: dict[str, Trainer]
    ) -> None:
        """`trainers` may come filled, by an earlier draw with the same training cohorts."""
        self._draw, self._streams, self._guard = draw, streams, guard
        self._trainers = trainers
        for name in draw.train.keys() - trainers.keys():
            trainers[name] = Trainer(name, draw.train[name], streams, guard)
        self._for_external: list[tuple[Sheet, Trained, Place]] = []

    def run(self, sheets: Sequence[Sheet], start: int, stop: int | None) -> None:
        """Train and score a range of the splits of a validation that all the sheets share."""
        recipes = [sheet.recipe for sheet in sheets]
        numbered = enumerate(all_splits(recipes[0].validation, self._draw, self._streams))
        for name, group in groupby(islice(numbered, start, stop), key=lambda item: item[1][0]):
            splits = [(number, split) for number, (_, split) in group]
            trainer = self._trainers[name]
            for index, fits in trainer.train(recipes, [split.weights for _, split in splits]):
                number, split = splits[index]
                place = Place(self._streams.replicate, number, split.name or name)
                self._score_split(trainer, split, place, list(zip(sheets, fits, strict=True)))

    def finish(self) -> None:
        """Score on the external cohorts, drawing each once for all fits and then letting it go."""
        for name, makers in self._draw.external.items() if self._for_external else ():
            for number, make in enumerate(makers):
                samples = TestSamples(make(), self._guard)
                for sheet, trained, place in self._for_external:
                    predicted = self._predict(samples, sheet, trained)
                    here = place._replace(test=name, cohort=number)
                    sheet.score(here, predicted, samples.cohort, self._guard)

    def _score_split(
        self, trainer: Trainer, split: Split, place: Place, fits: list[tuple[Sheet, Trained]]
    ) -> None:
        cohort, whole = trainer.cohort, {}
        for sheet, trained in fits:
            sheet.note(place, trained.attempt.notes)
        for test in split.tests:
            if test.rows is None:
                here = place._replace(role=test.role)
                self._for_external += [(sheet, trained, here) for sheet, trained in fits]
                continue
            if not len(test.rows):
                for sheet, _ in fits:
                    here = place._replace(test=test.name or trainer.name, role=test.role)
                    sheet.score(here, _NOBODY, cohort, self._guard)
                continue
            share = len(test.rows) / (len(test.rows) + np.count_nonzero(split.weights))
            here = place._replace(test=test.name or trainer.name, role=test.role, test_share=share)
            samples = None
            for sheet, trained in fits:
                if trained.attempt.ok and _scores_in_place(sheet):
                    if id(sheet) not in whole:
                        values = trainer.unlearned_values(sheet.recipe.steps).blind()
                        whole[id(sheet)] = self._guard.run(
                            predict, trained.attempt.value, values, cohort
                        )
                    predicted = _restricted(whole[id(sheet)], test)
                else:
                    samples = samples or TestSamples(cohort.take(test.rows), self._guard)
                    predicted = self._predict(samples, sheet, trained)
                sheet.score(here, predicted, cohort, self._guard)

    def _predict(self, samples: TestSamples, sheet: Sheet, trained: Trained) -> Attempt:
        if not trained.attempt.ok:
            return replace(trained.attempt, notes=())
        values = samples.through(sheet.recipe, trained)
        if not values.ok:
            return values
        predicted = self._guard.run(predict, trained.attempt.value, values.value, samples.cohort)
        return replace(predicted, notes=values.notes + predicted.notes)


def _scores_in_place(sheet: Sheet) -> bool:
    """Whether to score the whole cohort and pick rows, which is cheaper than copying them."""
    plain = all(not step.learns and step.at_test != "skip" for step in sheet.recipe.steps)
    return plain and hasattr(sheet.recipe.model, "fit_many")


def _restricted(attempt: Attempt, test: Test) -> Attempt:
    if not attempt.ok or test.rows is None:
        return attempt
    whole: Prediction = attempt.value
    part = replace(
        whole,
        score=whole.score[test.rows],
        outcome=whole.outcome.take(test.rows),
        study=None if whole.study is None else whole.study[test.rows],
        rows=test.rows,
    )
    return replace(attempt, value=part)
