"""Give new samples the features, covariates and groups that a saved model was trained with."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy import ndarray

from hetbench.core.cohort import Cohort, is_missing
from hetbench.core.errors import UserError, counted, note, some, suggest
from hetbench.core.part_traits import declared_by
from hetbench.core.saved_model import SavedModel

# A new study with fewer samples cannot stand in for its own means and deviations.
_FEWEST_FOR_A_NEW_STUDY = 10


def with_features(samples: Cohort, model: SavedModel) -> tuple[Cohort, ndarray]:
    """The training features in their order, and the names of those that the samples lack.

    Those, and gaps in features that cannot affect the risk, hold a placeholder.
    """
    from hetbench.io.genes import match_features

    columns = match_features(model.features, samples.features, (*model.blocks, *samples.blocks))
    present, needed = columns >= 0, np.isin(model.features, model.needed_features)
    if len(absent := model.features[needed & ~present]):
        blocks = " Say which file is which block with data.blocks={NAME:FILE}."
        raise UserError(
            f"These samples lack {counted(len(absent), 'feature')} that the model needs: "
            f"{some(absent, 40)}. Add them, or correct their names.{blocks if model.blocks else ''}"
        )
    x = np.ones((len(samples), len(columns)))
    x[:, present] = samples.x[:, columns[present]]
    gaps = ~np.isfinite(x)
    x[gaps] = np.nan
    x[gaps & ~needed] = 1
    unusable = ~present | (gaps.any(axis=0) & ~needed)
    return replace(samples, x=x, features=model.features, blocks=model.blocks), model.features[
        unusable
    ]


def with_covariates(samples: Cohort, model: SavedModel, impute: bool) -> Cohort:
    """The covariates that the risk needs, each read as it was in training."""
    given = {name.casefold(): values for name, values in samples.covariates.items()}
    covariates = dict(samples.covariates)
    for name, levels in model.covariates.items():
        values = samples.covariates.get(name, given.get(name.casefold()))
        if values is None and not impute:
            raise UserError(
                f"These samples lack the covariate {name}, which the model needs. Add that column."
            )
        values = np.full(len(samples), np.nan) if values is None else values
        if levels is None:
            covariates[name] = _as_numbers(name, values, samples.samples)
        else:
            covariates[name] = _as_levels(name, values, levels, samples.samples)
    return replace(samples, covariates=covariates)


def _as_numbers(name: str, values: ndarray, ids: ndarray) -> ndarray:
    from hetbench.io.covariates import as_numbers

    if (numbers := values if values.dtype.kind == "f" else as_numbers(values)) is None:
        row = next(row for row in range(len(values)) if as_numbers(values[[row]]) is None)
        raise UserError(
            f"{name} held numbers in training, but is '{values[row]}' for {ids[row]}. Correct it."
        )
    return numbers


def _level_key(value: str | float) -> str | float:
    """Equal for 3, "3" and "3.0", and whatever the letter case."""
    try:
        return float(value)
    except ValueError:
        return str(value).strip().casefold()


def _as_levels(name: str, values: ndarray, levels: Sequence[str], ids: ndarray) -> ndarray:
    known = {_level_key(level): level for level in levels}
    read = np.array(
        [
            value if value in levels else known.get(_level_key(value), "")
            for value in values.tolist()
        ]
    )
    if (unseen := (read == "") & ~is_missing(values)).any():
        raise UserError(
            f"{name} is '{values[unseen][0]}' for {ids[unseen][0]}, but the model knows only "
            f"{some(levels, 20)}. Use one of those."
        )
    return read


def check_gaps(samples: Cohort, model: SavedModel, impute: bool) -> None:
    """Refuse values that the risk needs and that are missing, unless they are to be filled."""
    names = np.array([*samples.features, *model.covariates])
    unknown = [is_missing(samples.covariates[name]) for name in model.covariates]
    gaps = np.column_stack([np.isnan(samples.x), *unknown])
    if not gaps.any():
        return
    lacking, affected = some(names[gaps.any(axis=0)]), samples.samples[gaps.any(axis=1)]
    problem = f"The model needs {lacking}, missing for {some(affected, 5)}."
    can_fill = any(declared_by(step).imputes for step in model.transforms)
    if np.isnan(samples.x).any() and not can_fill:
        raise UserError(f"{problem} It has no imputation, so fill them in.")
    if not impute:
        raise UserError(f"{problem} Fill them in, or add impute=true to use the training means.")
    note(f"Missing values of {lacking} were imputed for {counted(len(affected), 'sample')}.")


def _labels(samples: Cohort) -> dict[str, ndarray]:
    study = np.full(len(samples), "samples") if samples.study is None else samples.study
    return {"study": study, "batch": study if samples.batch is None else samples.batch}


def as_new_studies(samples: Cohort, model: SavedModel) -> Cohort:
    """Labels that training never saw, even if a file happens to share a training study's name."""
    labels = _labels(samples)
    adapting = [part for part in model.parts if declared_by(part).adapts_to_new_studies]
    for kind in {kind for part in adapting for kind in part.learned_groups}:
        names, counts = np.unique(labels[kind], return_counts=True)
        if counts.min() < _FEWEST_FOR_A_NEW_STUDY:
            raise UserError(
                f"{names[counts.argmin()]} has {counted(int(counts.min()), 'sample')}, and a new "
                f"{kind} needs {_FEWEST_FOR_A_NEW_STUDY} to be put on the model's scale. If they "
                f"were measured like a training study ({some(model.studies)}), use like=STUDY "
                "instead."
            )
    new = {kind: np.char.add(values.astype(str), " (new)") for kind, values in labels.items()}
    return replace(samples, study=new["study"], batch=new["batch"])


def as_in_training(samples: Cohort, model: SavedModel, like: str | None) -> Cohort:
    """Each sample in a training study and batch, wherever the risk depends on which.

    That is the one that `like` names, or the sample's own label, or the only one.
    """
    learned: dict[str, list[str]] = {}
    for part in model.parts:
        if np.isnan(samples.x).any() or not declared_by(part).imputes:
            learned |= declared_by(part).learned_groups
    if like is not None:
        like = _named(like, [*model.studies, *learned.get("batch", ())])
    own = _labels(samples)
    study = _placed("study", own["study"], like, model.studies, required="study" in learned)
    batches = learned.get("batch", [])
    prefixed = np.char.add(np.char.add(study, "/"), own["batch"])  # as among several studies
    batch = np.where(np.isin(prefixed, batches), prefixed, own["batch"])
    return replace(
        samples, study=study, batch=_placed("batch", batch, like, batches, required=True)
    )


def _named(like: str, known: Sequence[str]) -> str:
    """A lone study is named after its file, with or without the suffix."""
    alike = [name for name in known if like.startswith(f"{name}.") or name.startswith(f"{like}.")]
    if like not in known and len(set(alike)) != 1:
        remedy = suggest(like, dict.fromkeys(known))
        raise UserError(f"like={like}: the model was not trained on this study. {remedy}")
    return like if like in known else alike[0]


def _placed(
    kind: str, own: ndarray, like: str | None, known: Sequence[str], *, required: bool
) -> ndarray:
    if like in known:
        return np.full(len(own), like)
    if np.isin(own, known).all():
        return own
    if len(known) == 1:
        return np.full(len(own), known[0])
    if required and known:
        raise UserError(
            f"The risk depends on the {kind} in which a sample was measured. If these were "
            f"measured like one in training, add like={kind.upper()} ({some(known, 20)}), or give "
            f"them a column {kind}. Otherwise add new_study=true, which puts "
            f"{_FEWEST_FOR_A_NEW_STUDY} or more samples on the model's scale by their own means."
        )
    return own
