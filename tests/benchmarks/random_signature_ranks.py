"""How often a signature is called better than random ones. Run it with python -m."""

import numpy as np

from hetbench.components.analyses.random_signatures.analysis import RandomSignatures
from hetbench.components.generators.observed import Observed
from hetbench.components.models.cox import Cox
from hetbench.components.models.fixed_signature import FixedSignature
from hetbench.components.preprocessors.univariate_screen import UnivariateScreen
from hetbench.components.validations.external import External
from hetbench.components.validations.kfold import KFold
from hetbench.core.cohort import Cohort, Outcome, numbered
from hetbench.core.pipeline import Pipeline
from hetbench.core.workflow import Fitted, Workflow

GENES = numbered("g", 200)
_SELECTED = Pipeline(steps=(UnivariateScreen(keep=5),), model=Cox())
_AS_GIVEN = External(test=("A", "B"))
DESIGNS = {
    "weights": (Pipeline(model=FixedSignature(weights=dict.fromkeys(GENES[:5], 1.0))), _AS_GIVEN),
    "gene list": (Pipeline(model=FixedSignature(genes=tuple(GENES[:5]))), _AS_GIVEN),
    "selected, external": (_SELECTED, External(train=("A",))),
    "selected, 5-fold": (_SELECTED, KFold(folds=5)),
}


def cohort_with(signal, rng, n=160):
    """The genes move in modules of five, and the first module drives the outcome."""
    modules = rng.normal(size=(n, len(GENES) // 5))
    x = modules.repeat(5, axis=1) + rng.normal(size=(n, len(GENES)))
    death, loss = rng.exponential(np.exp(-signal * modules[:, 0])), rng.exponential(2, n)
    outcome = Outcome("survival", np.minimum(death, loss), death < loss)
    # Otherwise the listed genes would differ from random ones by moving together.
    x = x if signal else x[:, rng.permutation(len(GENES))]
    return Cohort(x, GENES, numbered("s", n), outcome, study=np.repeat(["A", "B"], n // 2))


def share_called_better(design, signal, cohorts):
    (recipe, validation), rng, called = DESIGNS[design], np.random.default_rng(0), []
    for seed in range(cohorts):
        cohort = cohort_with(signal, rng)
        workflow = Workflow(
            generator=Observed(), recipe=recipe, validation=validation, metrics={}, seed=seed
        )
        fits = [
            Fitted(workflow, cohort, split, recipe.fit(cohort.resample(split.weights), rng))
            for split in validation.splits(cohort, rng)
        ]
        called.append(RandomSignatures(draws=99).rank(fits).p <= 0.05)
    return np.mean(called)


if __name__ == "__main__":
    for design in DESIGNS:
        noise, planted = share_called_better(design, 0, 300), share_called_better(design, 0.8, 30)
        print(f"{design}: {noise:.1%} of noise cohorts, {planted:.0%} with a signal", flush=True)
