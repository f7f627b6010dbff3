from collections.abc import Iterator

from hetbench.components.analyses.jobs import is_baseline
from hetbench.components.analyses.naming import for_file_name, job_code, job_words
from hetbench.components.scoring.equation import equation_table, equation_text
from hetbench.core.component import component
from hetbench.core.contracts import Analysis, importances_of
from hetbench.core.job import Job
from hetbench.core.portable import NotPortable
from hetbench.core.saved_model import SavedModel
from hetbench.core.sweep import Finding, Sweep


@component("analysis", "export")
class Export(Analysis):
    """Save each recipe for `hetbench score`: fitted to all samples, or as it was validated."""

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        recipes: dict[str, int] = {}
        for index, job in enumerate(sweep.jobs):
            if job.observed and not is_baseline(job) and not _comes_from_a_file(sweep, job):
                recipes.setdefault(job_code(sweep, index, _ignored(job)), index)
        for code, index in recipes.items():
            name = "signature"
            if len(recipes) > 1:
                name += f"_{for_file_name(code)}"
            model = _final_model(sweep, index, name)
            title = job_words(sweep, index, _ignored(sweep.jobs[index]))
            yield saved_finding(name, title, model, sweep.jobs[index].frozen)
            if not isinstance(model, str) and (importances := importances_of(model.fit)):
                yield _importances(name.replace("signature", "importances", 1), title, importances)


def _final_model(sweep: Sweep, job: int, name: str) -> SavedModel | str:
    """A report that is made again describes the saved model, since a later fit could differ."""
    if (file := sweep.folder / f"{name}.json").is_file():
        return SavedModel.from_json(file.read_text(encoding="utf-8"))
    return sweep.final_fit(job)


def saved_finding(name: str, title: str, model: SavedModel | str, frozen: bool) -> Finding:
    """A final model's formula and file, or the reason why there is no model."""
    if isinstance(model, str):
        return Finding(name, f"Final model: {title}", f"It was not saved: {model}.")
    text = (
        "Fitted to all samples. The validation estimates how well this recipe does, not "
        "this very list. "
    )
    if frozen:
        text = "This is the very model that was validated. "
    if (table := equation_table(model)) is not None:
        text += f"{equation_text(model)} "
    try:
        files = {f"{name}.json": model.to_json()}
        text += f"Score new samples with `hetbench score {name}.json data.path=FILE`."
    except NotPortable as error:
        files, text = {}, f"{text}It cannot be saved for scoring: {error}."
    return Finding(name, f"Final signature: {title}", text, table, local_files=files)


def _importances(name: str, title: str, importances: dict[str, float]) -> Finding:
    """Under a name of its own, since a signature's table is read as weights."""
    import pandas as pd

    table = pd.DataFrame(importances.items(), columns=["feature", "importance"])
    text = "Each feature's share of the gain of all splits. These are not weights."
    return Finding(name, f"Important features: {title}", text, table)


def _ignored(job: Job) -> str | None:
    """Validations that refit a recipe share its final model. Each frozen one has its own."""
    return None if job.frozen and job.setting("validation.train") else "validation"


def _comes_from_a_file(sweep: Sweep, job: Job) -> bool:
    """A model that is saved already, or one of a collection of signatures."""
    in_collection = "model.signature" in sweep.varying and job.labels["model.signature"]
    return job.labels["model"] == "saved" or bool(in_collection)
