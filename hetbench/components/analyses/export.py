import re
from collections.abc import Iterator

from hetbench.components.analyses.shared import job_title
from hetbench.core.component import component
from hetbench.core.portable import Exported, NotPortable
from hetbench.core.sweep import Finding, Sweep


@component("analysis", "export")
class Export:
    """Fit each recipe to all samples, and save it for `hetbench score`."""

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        import pandas as pd

        recipes = {
            job_title(sweep, index, "validation"): index
            for index, job in reversed(list(enumerate(sweep.jobs)))
            if job.observed and job.labels["model"] not in job.config["baselines"]
        }
        for title, job in reversed(recipes.items()):
            name = "signature" + f"_{re.sub(r'[^A-Za-z0-9.]+', '_', title)}" * (len(recipes) > 1)
            model: Exported | str = sweep.final_fit(job)
            if isinstance(model, str):
                yield Finding(name, f"Final model: {title}", f"It was not saved: {model}.")
                continue
            table = None
            if (signature := getattr(model.fit, "signature", None)) is not None:
                table = pd.DataFrame(
                    {"feature": signature.features, "weight": signature.coefficients}
                )
                table = table.sort_values("weight", key=abs, ascending=False)
            text = (
                "Fitted to all samples; the weights apply to the preprocessed features. "
                "The validation estimates how well this recipe does, not this very list. "
            )
            try:
                files = {f"{name}.json": model.to_json()}
                text += f"Score new samples with `hetbench score {name}.json data.path=FILE`."
            except NotPortable as error:
                files, text = {}, f"{text}It cannot be saved for scoring: {error}."
            yield Finding(name, f"Final signature: {title}", text, table, local_files=files)
