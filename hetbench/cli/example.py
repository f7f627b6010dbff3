"""The command `example`: the bundled cohort as files, laid out as a user's own would be."""

from pathlib import Path

import numpy as np
import pandas as pd

from hetbench.cli.commands import usage_of
from hetbench.components.data.gse7390 import Gse7390
from hetbench.config.options import Options
from hetbench.core.cohort import Cohort
from hetbench.core.errors import UserError

_NEW_PATIENTS = 3
_CONTENTS = """\
  training/         {training} patients, to build a model on
  held_back/        the other {held_back} (every third), to validate it on
  new_patients.csv  {new} of those, without their outcomes, to score"""


def example(words: list[str], options: Options) -> None:
    if len(words) != 1 or "=" in words[0]:
        raise UserError(f"Usage: {usage_of('example')}")
    folder = Path(words[0]).expanduser()
    if folder.exists():
        raise UserError(f"{folder} exists already. Name a new folder.")
    dataset = Gse7390().load()
    cohort = dataset.cohort
    ids = pd.Index(cohort.samples, name="patient")
    expression = pd.DataFrame(cohort.x, ids, pd.Index(cohort.features, name="probe"))
    clinical = _clinical_table(cohort, ids)
    held_back = np.arange(len(cohort)) % 3 == 2
    for name, rows in (("training", ~held_back), ("held_back", held_back)):
        (folder / name).mkdir(parents=True)
        expression[rows].T.to_csv(folder / name / "expression.csv", float_format="%.4f")
        clinical[rows].to_csv(folder / name / "clinical.csv", float_format="%g")
    new = clinical[list(cohort.covariates)].join(expression.round(4))[held_back]
    new.head(_NEW_PATIENTS).to_csv(folder / "new_patients.csv")
    contents = _CONTENTS.format(
        training=sum(~held_back), held_back=sum(held_back), new=_NEW_PATIENTS
    )
    (folder / "SOURCE.txt").write_text(f"{dataset.source}\n\n{contents}\n", encoding="utf-8")
    print(f"Wrote {folder}/ from {dataset.source}\n{contents}")


def _clinical_table(cohort: Cohort, ids: pd.Index) -> pd.DataFrame:
    outcome = {"time_days": cohort.outcome.value, "event": cohort.outcome.status}
    return pd.DataFrame(outcome | dict(cohort.covariates), ids)
