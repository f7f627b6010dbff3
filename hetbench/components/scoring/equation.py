"""A linear model's whole equation, as a table and in words."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from hetbench.components.models.hazards import CauseSpecificFit, HazardLink
from hetbench.components.models.linear import LinearFit, LogisticLink
from hetbench.components.preprocessors.none import NoPreprocessing
from hetbench.components.preprocessors.selection import Selection
from hetbench.components.preprocessors.standardize_features import Scaling
from hetbench.core.contracts import signature_of
from hetbench.core.follow_up import describe_time
from hetbench.core.part_traits import declared_by
from hetbench.core.saved_model import SavedModel
from hetbench.core.words import capitalized, listed

if TYPE_CHECKING:
    from pandas import DataFrame

Row = dict[str, Any]
# The page folds or cuts a long table, so the terms after this many features are also put in words.
_FEATURES_IN_SIGHT = 30


def equation_table(model: SavedModel) -> "DataFrame | None":
    """A row per term. `kind` is feature, clinical, intercept or baseline, after `competing` for
    the hazard of competing events. Standardized features have their `mean` and `sd`."""
    import pandas as pd

    if signature_of(model.fit) is None:
        return None
    rows = _own_rows(model)
    for rival in _rivals(model):
        rows += [row | {"kind": f"competing {row['kind']}"} for row in _terms(rival, model)]
    return pd.DataFrame(rows, columns=None if rows else ["feature", "weight", "kind"])


def equation_text(model: SavedModel) -> str:
    """How to get from the table to a prediction."""
    if not isinstance(model.fit, LinearFit):
        return "The weights apply to the preprocessed features."
    value = "(value − mean) / sd" if _scaling(model) else "preprocessed value"
    total = "event's log hazard" if _rivals(model) else "score"
    sentences = [f"The {total} is the sum of each feature's weight times its {value}."]
    if model.fit.encoding.levels:
        sentences.append(
            "Each clinical term adds its weight times its value, which for NAME=LEVEL is 1 or 0."
        )
    if model.fit.intercept:
        sentences.append("The intercept is added.")
    if isinstance(model.fit.link, LogisticLink):
        sentences.append("The probability is 1 / (1 + exp(−score)).")
    elif any(_baselines(model)):
        horizon = describe_time(model.horizon or 0.0, model.unit)
        sentences.append(f"The risk by {horizon} is 1 − exp(−exp(score + baseline)).")
    elif _rivals(model):
        sentences.append(
            "The competing terms give the log hazard of the other events. The risk needs both, "
            "and their baseline hazards in the saved model."
        )
    if isinstance(model.fit, CauseSpecificFit):
        horizon = describe_time(model.fit.horizon, model.unit)
        sentences.append(f"The score is log(−log(1 − the risk by {horizon})).")
    if len(model.fit.signature) > _FEATURES_IN_SIGHT:
        rest = [row for row in _own_rows(model) if row["kind"] != "feature"]
        if rest:
            sentences.append(f"{capitalized(listed(map(_in_words, rest)))}.")
    return " ".join(sentences)


def _in_words(row: Row) -> str:
    name = row["feature"]
    term = f"the weight of {name}" if row["kind"] == "clinical" else f"the {name[1:-1]}"
    term = term.replace("the baseline at ", "the baseline at time ", 1)
    return f"{term} is " + f"{row['weight']:.3g}".replace("-", "−")


def _own_rows(model: SavedModel) -> list[Row]:
    return [*_terms(model.fit, model), *_baselines(model)]


def _rivals(model: SavedModel) -> list[LinearFit]:
    return [part.rival for part in model.parts if declared_by(part).rival]


def _terms(fit: Any, model: SavedModel) -> Iterator[Row]:
    signature, moments = fit.signature, _moments(model)
    for index in np.argsort(-np.abs(signature.coefficients), kind="stable"):
        name, weight = signature.features[index], signature.coefficients[index]
        yield {"feature": name, "weight": weight, "kind": "feature"} | moments.get(name, {})
    if isinstance(fit, LinearFit):
        for name, weight in zip(fit.encoding.columns, fit.covariate_coefficients, strict=True):
            yield {"feature": name, "weight": weight, "kind": "clinical"}
        if fit.intercept:
            yield {"feature": "(intercept)", "weight": fit.intercept, "kind": "intercept"}


def _baselines(model: SavedModel) -> Iterator[Row]:
    """The log cumulative hazard, at the horizon, of a sample whose score is 0."""
    link = declared_by(model.fit).link
    if not isinstance(link, HazardLink) or not model.horizon:
        return
    for stratum, steps in link.baseline.hazards.items():
        where = "" if link.labels is None else f" in {link.labels[stratum]}"
        with np.errstate(divide="ignore"):
            weight = float(np.log(steps.at(model.horizon))) - link.baseline.reference
        name = f"(baseline at {model.horizon:g}{where})"
        yield {"feature": name, "weight": weight, "kind": "baseline"}


def _scaling(model: SavedModel) -> Scaling | None:
    """The standardization, if only imputation and filters come before or after it."""
    changing = [
        step
        for step in model.transforms
        if not (isinstance(step, Selection | NoPreprocessing) or declared_by(step).imputes)
    ]
    return changing[0] if len(changing) == 1 and isinstance(changing[0], Scaling) else None


def _moments(model: SavedModel) -> dict[str, Row]:
    """Each standardized feature's mean and deviation, by study if there are several."""
    if (scaling := _scaling(model)) is None:
        return {}
    features = model.features
    for step in model.transforms[: model.transforms.index(scaling)]:
        features = features if (reads := declared_by(step).reads) is None else reads
    columns: Row = {}
    for group, (mean, factor) in scaling.moments.items():
        suffix = f" in {group}" if len(scaling.moments) > 1 else ""
        with np.errstate(divide="ignore"):
            columns |= {f"mean{suffix}": mean, f"sd{suffix}": 1 / factor}
    used = np.flatnonzero(np.isin(features, model.signature_features))
    return {features[k]: {name: values[k] for name, values in columns.items()} for k in used}
