"""The command `score`: apply a saved model to new samples."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from hetbench.cli.progress import say
from hetbench.config.composition import compose_sweep
from hetbench.config.options import Options
from hetbench.core.cohort import Cohort
from hetbench.core.errors import FitFailed, UserError, collecting_notes, some, suggest
from hetbench.core.portable import Exported

# A new study with fewer samples cannot stand in for its own means and deviations.
_FEWEST_FOR_A_NEW_STUDY = 10


def score_samples(
    file: Path, overrides: list[str], like: str | None, options: Options
) -> pd.DataFrame:
    """One row per sample. `like` names the training study whose scale the samples share."""
    if not file.is_file():
        raise UserError(f"There is no file {file}. Name a signature.json from experiment=evaluate.")
    model = Exported.from_json(file.read_text(encoding="utf-8", errors="replace"))
    config = compose_sweep(["data=files", *overrides], options).jobs[0].config
    data = options.registry.build("data", config["data"], "data")
    cohort = (
        data.read_unlabelled(model.features).cohort
        if hasattr(data, "read_unlabelled")
        else data.load().cohort
    )
    source = Path(config["data"].get("path") or "").expanduser().resolve().name.split(".")[0]
    samples = _placed(_aligned(cohort.blind(), model), model, like, source)
    try:
        with collecting_notes() as notes:
            for transform in model.transforms:
                samples = transform(samples)
            table = pd.DataFrame(
                {"sample": cohort.samples, "study": cohort.study, "score": model.fit.score(samples)}
            )
            if model.outcome != "continuous" and getattr(model.fit, "link", None):
                times = None if model.horizon is None else np.array([model.horizon])
                table[f"risk_by_{model.horizon:g}" if model.horizon else "probability"] = (
                    model.fit.probability(samples, times).ravel()
                )
    except FitFailed as failure:
        raise UserError(f"These samples cannot be scored: {failure}.") from None
    if not np.isfinite(table["score"]).all():
        raise UserError(
            "Some features of these samples are missing, and the model has no imputation. "
            "Fill them in."
        )
    for text in dict.fromkeys(notes):
        say(text)
    return table


def _aligned(cohort: Cohort, model: Exported) -> Cohort:
    """The training features, in their order. Those that cannot affect the score may be absent."""
    present, needed = np.isin(model.features, cohort.features), model.features
    if all(getattr(transform, "per_feature", False) for transform in model.transforms):
        needed = model.fit.signature.features
    if len(absent := np.setdiff1d(needed, cohort.features)):
        raise UserError(
            f"These samples lack {len(absent)} features that the model needs: {some(absent, 40)}."
        )
    x = np.ones((len(cohort), len(present)))
    x[:, present] = cohort.x[:, cohort.locate(model.features[present])]
    return replace(cohort, x=x, features=model.features)


def _placed(cohort: Cohort, model: Exported, like: str | None, source: str) -> Cohort:
    if like is not None:
        if like not in model.studies:
            raise UserError(
                f"like={like}: the model was not trained on this study. "
                f"{suggest(like, model.studies)}"
            )
        return replace(cohort, study=np.full(len(cohort), like), batch=np.full(len(cohort), like))
    # A file that happens to share a training study's name is still a new study.
    if cohort.study is not None and set(cohort.study.tolist()) == {source} <= set(model.studies):
        new = np.full(len(cohort), f"{source} (new)")
        cohort = replace(cohort, study=new, batch=np.char.add(new, np.asarray(cohort.batch)))
    adapts = any(
        getattr(transform, "adapts_to_new_studies", False) for transform in model.transforms
    )
    for name, count in zip(
        *np.unique(cohort.study if cohort.study is not None else [], return_counts=True),
        strict=True,
    ):
        if adapts and name not in model.studies and count < _FEWEST_FOR_A_NEW_STUDY:
            raise UserError(
                f"The {count} samples of {name} are too few to be standardized as a new "
                "study. If they were "
                f"measured like a training study, add like=STUDY, one of {some(model.studies)}."
            )
    return cohort
