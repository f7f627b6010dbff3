"""Inputs with the outputs of R packages. HETBENCH_REFERENCE names another folder of them."""

import json
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from hetbench.core.cohort import Cohort, Outcome, numbered
from hetbench.core.prediction import Prediction

FOLDER = Path(os.environ.get("HETBENCH_REFERENCE") or Path(__file__).parent / "vectors")


def _arrays(value):
    if isinstance(value, dict):
        return {key: _arrays(item) for key, item in value.items()}
    if not isinstance(value, list):
        return value
    if value and isinstance(value[0], dict):
        return [_arrays(item) for item in value]
    try:
        array = np.array(value)
    except ValueError:  # ragged
        return [_arrays(item) for item in value]
    return array.astype(float) if array.dtype == object else array


def load(name):
    content = json.loads((FOLDER / f"{name}.json").read_text())
    given, expected = _arrays(content["input"]), _arrays(content["expected"])
    return SimpleNamespace(name=name, given=given, expected=expected)


def each_file(pattern):
    """Run a test once per matching file, which it receives as `case`."""
    names = sorted(path.stem for path in FOLDER.glob(f"{pattern}.json"))
    assert names, f"no {pattern}.json in {FOLDER}"
    return pytest.mark.parametrize("case", [load(name) for name in names], ids=names)


def assert_close(actual, expected, tolerance):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance)


def cohort_of(given, x=None, **rest):
    """The file's samples as a cohort; `x` replaces its matrix, and drops the outcome."""
    outcome = (
        Outcome.timed(given["time"], given["status"]) if x is None and "time" in given else None
    )
    x = given["x"] if x is None else x
    mandatory = [int(column) for column in given.get("mandatory", [])]
    rest.setdefault("covariates", {f"c{column}": x[:, column] * 1.0 for column in mandatory})
    x = np.delete(x, mandatory, axis=1)
    return Cohort(x, numbered("f", x.shape[1]), numbered("s", len(x)), outcome, **rest)


def prediction_of(given, score=None, risk=None, rows=slice(None)):
    """Fixed scores, or risks at the file's times, for some rows of its cohort."""
    origin = cohort_of(given | {"x": np.zeros((len(given["time"]), 1))})
    outcome = origin.outcome.take(rows)

    def probability(samples, times):
        return risk[:, np.searchsorted(given["times"], times, side="right") - 1]

    score = np.zeros(len(outcome.value)) if score is None else score
    fit = None if risk is None else SimpleNamespace(probability=probability)
    return Prediction(score, outcome, fit=fit, origin=origin)
