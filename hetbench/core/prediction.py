"""What a metric sees."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy import ndarray

from hetbench.core.cohort import Cohort, Outcome, Rows, Truth, codes, rows_by_label
from hetbench.core.portable import portable

if TYPE_CHECKING:
    from hetbench.core.estimands import Training


@portable("signature")
@dataclass(frozen=True, eq=False)
class Signature:
    """The features that a fit selected, with their coefficients on the original scale."""

    features: ndarray
    coefficients: ndarray
    p_values: ndarray | None = None  # given if the signature is a ranking, best first

    def __len__(self) -> int:
        return len(self.features)


@dataclass(frozen=True, eq=False)
class Prediction:
    """A fit's scores for test samples, beside their outcomes. A higher score is riskier."""

    score: ndarray
    outcome: Outcome
    study: ndarray | None = None
    fit: Any = None
    samples: Cohort | None = None  # as the fit sees them; the test samples are its `rows`
    rows: Rows = field(default_factory=lambda: slice(None))
    truth: Truth | None = None
    origin: Cohort | None = None  # the whole cohort from which the test samples come
    training: "Training | None" = None  # like `truth`, only for a metric that needs the truth

    def probability(self, times: ndarray | None = None) -> ndarray:
        """Of being a case, shape (n,), or of the event by each time, shape (n, times)."""
        return self.fit.probability(self.samples, times)[self.rows]

    def groups(self, within_study: bool = True) -> list[Rows]:
        """Sets of rows whose scores may be compared with each other: those of one study and, if
        batches differ in outcome, of one batch."""
        if not within_study:
            return [slice(None)]
        labels = self.study
        if self.samples is not None and self.samples.batch_confounded:
            size = len(self.score)
            batch = codes(np.asarray(self.samples.batch)[self.rows], size)
            labels = codes(labels, size) * size + batch
        return list(rows_by_label(labels).values())
