"""Inputs with the outputs of R packages. HETBENCH_REFERENCE names another folder of them."""

import json
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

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
