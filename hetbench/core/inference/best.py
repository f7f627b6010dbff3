"""Which of many methods, scored on the same patients, could be the best of them."""

import math

import numpy as np
from numpy import ndarray

# Held-out scores depend on each other, which without signal doubles their variance.
_DEPENDENCE = math.sqrt(2)
_DRAWS = 2000
_NO_ERROR = 1e-9


def could_be_best(merits: ndarray, influences: ndarray) -> ndarray:
    """Mark a set of methods that holds the truly best one with 95% confidence (Hsu 1984).

    A method is ruled out if another leads it by more than the luckiest of all its rivals would by
    chance. Higher `merits` are better; `influences` has the shape (methods, patients).
    """
    covariance = influences @ influences.T * _DEPENDENCE**2
    variances = np.diag(covariance)
    luck = np.random.default_rng(0).multivariate_normal(
        np.zeros(len(merits)), covariance, _DRAWS, check_valid="ignore", method="eigh"
    )
    plausible = np.zeros(len(merits), dtype=bool)
    for k in range(len(merits)):
        errors = np.sqrt(np.maximum(variances + variances[k] - 2 * covariance[k], 0))
        errors[errors < _NO_ERROR] = np.inf  # they rank the patients alike
        critical = np.quantile(((luck - luck[:, [k]]) / errors).max(axis=1), 0.95)
        plausible[k] = ((merits - merits[k]) / errors).max() <= critical
    return plausible
