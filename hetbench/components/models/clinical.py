from dataclasses import replace

import numpy as np
from numpy.random import Generator as Rng

from hetbench.components.covariates import Encoding, check_named
from hetbench.components.models.elastic_net import ElasticNet
from hetbench.components.models.linear import LinearFit
from hetbench.components.models.no_covariates import Marginal, NoCovariates
from hetbench.core.cohort import Cohort
from hetbench.core.component import Positive, component
from hetbench.core.contracts import Model
from hetbench.core.errors import Inapplicable, note


@component("model", "clinical")
class Clinical(Model):
    """Linear, logistic or Cox regression on clinical covariates alone: the model to beat.

    A missing value takes the training mean, so a covariate helps wherever it is known, even if a
    whole study lacks it.

    covariates: by default those named in `data.covariates`, or else age, sex, stage and the like.
    penalty: a slight ridge penalty, so that a rare level cannot make the fit diverge.
    """

    covariates: tuple[str, ...] | None = None
    penalty: Positive = 0.01

    provides = {"probability"}
    tunes = False

    def resolve(self, cohort: Cohort) -> "Clinical":
        names = cohort.clinical_covariates if self.covariates is None else self.covariates
        if not names:
            raise Inapplicable(
                "needs clinical covariates, and none was found. "
                "Name them with data.covariates=[...]."
            )
        note(f"The clinical model uses {', '.join(names)}.")
        return replace(self, covariates=names)

    def check(self, cohort: Cohort) -> None:
        check_named("covariates", self.covariates or (), cohort)

    def fit(self, cohort: Cohort, rng: Rng) -> LinearFit | Marginal:
        encoding = Encoding.learn(cohort, self.covariates or ())
        if not encoding.columns:
            note("No clinical covariate varied in a training set, so all got the same prediction.")
            return NoCovariates().fit(cohort, rng)
        design = replace(cohort, x=encoding(cohort), features=np.array(encoding.columns))
        fit = ElasticNet(l1_ratio=0, penalty=self.penalty).fit(design, rng)
        coefficients = np.bincount(fit.columns, fit.signature.coefficients, len(design.features))
        every = np.append(np.zeros(len(cohort.features)), coefficients)
        return LinearFit.of(
            cohort,
            every,
            intercept=fit.intercept,
            encoding=encoding,
            link=fit.link,
            notes=fit.notes,
        )
