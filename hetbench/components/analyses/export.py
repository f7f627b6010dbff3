import re
from collections.abc import Iterator

from hetbench.components.analyses.shared import job_title
from hetbench.components.scoring.equation import equation_table, equation_text
from hetbench.core.component import component
from hetbench.core.contracts import Analysis
from hetbench.core.portable import NotPortable
from hetbench.core.saved_model import SavedModel
from hetbench.core.sweep import Finding, Sweep


@component("analysis", "export")
class Export(Analysis):
    """Fit each recipe to all samples, and save it for `hetbench score`."""

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        recipes = {
            job_title(sweep, index, "validation"): index
            for index, job in reversed(list(enumerate(sweep.jobs)))
            if job.observed and job.labels["model"] not in job.config["baselines"]
        }
        for title, job in reversed(recipes.items()):
            name = "signature"
            if len(recipes) > 1:
                name += f"_{re.sub(r'[^A-Za-z0-9.]+', '_', title)}"
            model: SavedModel | str = sweep.final_fit(job)
            if isinstance(model, str):
                yield Finding(name, f"Final model: {title}", f"It was not saved: {model}.")
                continue
            text = (
                "Fitted to all samples. The validation estimates how well this recipe does, not "
                "this very list. "
            )
            if (table := equation_table(model)) is not None:
                text += f"{equation_text(model)} "
            try:
                files = {f"{name}.json": model.to_json()}
                text += f"Score new samples with `hetbench score {name}.json data.path=FILE`."
            except NotPortable as error:
                files, text = {}, f"{text}It cannot be saved for scoring: {error}."
            yield Finding(name, f"Final signature: {title}", text, table, local_files=files)
