"""What the final choice rests on. It is gathered where the recipes' code may run."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy import ndarray

from hetbench.components.models.choosing.chooser import Chooser, ChosenFit
from hetbench.components.models.choosing.contest import Contest, features_used, hold_contest
from hetbench.core.attempt import Guard
from hetbench.core.cohort import Cohort
from hetbench.core.contracts import Fit, importances_of, signature_of
from hetbench.core.errors import FitFailed
from hetbench.core.pipeline import Pipeline
from hetbench.core.resampling import balancing_strata, patients, pick
from hetbench.core.saved_model import SavedModel
from hetbench.core.streams import Streams
from hetbench.core.training import KeyedRecipe, Trainer
from hetbench.core.workflow import Fitted

if TYPE_CHECKING:
    from pandas import DataFrame

SUBSAMPLE = 0.632


@dataclass(frozen=True, eq=False)
class Evidence:
    """`contest` chose the `winner`. `external` has the same recipes' scores in the external
    studies, if there are any. `genes` tells of the winner's, over so many `refits`."""

    winner: str
    contest: Contest
    external: Contest | None
    genes: "DataFrame"
    offered: int  # features
    refits: int
    model: SavedModel


def gather(refits: int, finals: list[Fitted]) -> Evidence:
    (final,) = finals
    pipeline, chosen = final.workflow.recipe, final.fit.fit
    if not (isinstance(pipeline.model, Chooser) and isinstance(chosen, ChosenFit)):
        raise FitFailed("the model is neither best_of nor tuned")
    recipes = {
        name: KeyedRecipe.of(Pipeline(steps=pipeline.steps + recipe.steps, model=recipe.model))
        for name, recipe in pipeline.model.recipes.items()
    }
    training, streams = final.training, Streams(final.workflow.seed, 0)
    offered = final.fit.transform(training.blind())
    used = features_used(chosen.fit, chosen.transform(offered).features)
    with Guard() as guard:
        external = None
        if final.unseen:
            trainer = Trainer("", final.cohort, streams, guard)
            try:
                external = hold_contest(recipes, trainer, [final.split], chosen.contest.metric)
            except FitFailed:  # no external study has a score, and the summary says why
                external = None
        weights = _subsamples(training, refits, streams)
        results = Trainer("", training, streams, guard).train([recipes[chosen.winner]], weights)
        fits = [trained.attempt.value for (trained,) in results if trained.attempt.ok]
    genes = _stability(used, chosen.fit, fits)
    return Evidence(
        chosen.winner,
        chosen.contest,
        external,
        genes,
        len(offered.features),
        len(fits),
        final.saved,
    )


def _subsamples(cohort: Cohort, count: int, streams: Streams) -> list[ndarray]:
    rng, groups, strata = streams("stability"), patients(cohort), balancing_strata(cohort)
    return [1.0 * pick(groups, strata, SUBSAMPLE, rng) for _ in range(count)]


def _stability(used: ndarray, final: Fit, refits: list[Fit]) -> "DataFrame":
    """A row per feature of the final fit, the strongest first."""
    import pandas as pd

    weights = pd.Series(_weights(final), dtype=float).reindex(used)
    others = pd.DataFrame([_weights(fit) for fit in refits], columns=used, dtype=float)
    has_signs = signature_of(final) is not None
    table = pd.DataFrame({"weight" if has_signs else "importance": weights})
    if weights.notna().any():
        table["selected"] = others.notna().mean()
    if has_signs:
        table["same_sign"] = (np.sign(others) == np.sign(weights)).mean()
    strongest = np.argsort(-weights.abs().to_numpy(), kind="stable")
    return table.iloc[strongest].rename_axis("feature").reset_index()


def _weights(fit: Fit) -> dict[str, float]:
    if (signature := signature_of(fit)) is not None:
        return dict(zip(signature.features.tolist(), signature.coefficients.tolist(), strict=True))
    return importances_of(fit) or {}
