"""Score a signature, and random sets of as many features, by one and the same procedure."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.components.association import z_scores
from hetbench.components.metrics.concordance import Concordance
from hetbench.components.models.fixed_signature import FixedSignature
from hetbench.components.preprocessors.standardize_features import StandardizeFeatures
from hetbench.core.errors import Undefined
from hetbench.core.pipeline import transformed
from hetbench.core.prediction import Prediction
from hetbench.core.workflow import Fitted


@dataclass(frozen=True, eq=False)
class Contest:
    """One split of a cohort, in which any set of features can be weighted and scored."""

    own: ndarray  # the signature's columns
    weigh: Callable[[ndarray], ndarray]  # from columns to their weights
    values: ndarray  # features × test patients
    usable: ndarray  # whether each feature varies in training
    tested: Prediction

    @classmethod
    def of(cls, fitted: Fitted) -> "Contest":
        model, training = fitted.workflow.recipe.model, fitted.training
        test = fitted.cohort.take(np.concatenate([rows for _, rows in fitted.unseen]))
        for transform in fitted.fit.transforms:
            # Rivals are drawn from all features, so a step that selects some ends the recipe.
            if len((after := transformed(transform, training)).features) < len(training.features):
                break
            training, test = after, transformed(transform, test)
        if isinstance(model, FixedSignature):
            by_feature = np.ascontiguousarray(training.x.T)

            def weigh(columns: ndarray) -> ndarray:
                return model.weigh(by_feature[columns].T)

        else:
            scaling = StandardizeFeatures().fit(training)
            training, test = transformed(scaling, training), transformed(scaling, test)
            weigh = np.nan_to_num(z_scores(training)).take
        return cls(
            own=training.locate(fitted.fit.signature.features),
            weigh=weigh,
            values=np.ascontiguousarray(test.x.T),
            usable=np.ptp(training.x, axis=0) > 0,
            tested=Prediction(np.zeros(len(test)), test.outcome, test.study, samples=test),
        )

    def concordance(self, columns: ndarray) -> float:
        return self.concordance_of(self.weigh(columns) @ self.values[columns])

    def concordance_of(self, score: ndarray) -> float:
        try:
            return Concordance().score(replace(self.tested, score=score))
        except Undefined:
            return np.nan

    def rivals(self, draws: int, rng: Rng) -> ndarray:
        """Equal generators give each draw the same first features in every split."""
        found = np.empty(draws)
        for draw in range(draws):
            order = rng.permutation(len(self.usable))
            found[draw] = self.concordance(order[self.usable[order]][: len(self.own)])
        return found
