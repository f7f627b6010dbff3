"""Whatever can change a result changes its key, and nothing else does."""

import importlib
import sys
from dataclasses import field
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from hetbench.api import ElasticNet, Pipeline, UnivariateScreen, component
from hetbench.core.errors import UserError
from hetbench.core.fingerprint import fingerprint
from hetbench.core.local_plugins import load_file
from hetbench.sources import imported_by


@component("model", "holder")
class Holder:
    hidden: Any = field(default=None, repr=False)
    depends_on: tuple[str, ...] = ()

    def fit(self, cohort, rng): ...


def large(middle):
    values = np.zeros(100_000)
    values[50_000] = middle
    return values


@pytest.mark.parametrize(
    "make",
    [
        lambda k: Holder(hidden=k),
        lambda k: Holder(hidden=large(k)),
        lambda k: Holder(hidden={"a": [{k}]}),
        lambda k: Holder(hidden=lambda x: x + k),
        lambda k: Holder(hidden=make_pipeline(StandardScaler(), Ridge(alpha=k))),
        lambda k: Pipeline(steps=(UnivariateScreen(keep=k),), model=ElasticNet()),
    ],
)
def test_every_value_counts(make):
    assert fingerprint(make(1)) == fingerprint(make(1)) != fingerprint(make(2))


def test_files_that_a_component_depends_on_count():
    model = Holder(depends_on=("table.txt",))
    with pytest.raises(UserError, match=r"no file or folder table\.txt"):
        fingerprint(model)
    seen = set()
    for text in "aba":
        Path("table.txt").write_text(text)
        seen.add(fingerprint(model))
    assert len(seen) == 2


CELL = """
from hetbench.api import component
SCALE = {scale}
def helper(x):
    return x * SCALE + {shift}
@component("model", "in_a_notebook")
def in_a_notebook(training, rng):
    return lambda samples: helper(samples.x[:, 0])
"""


def test_a_notebooks_component_is_known_by_its_code_and_globals():
    def key(scale, shift):
        namespace = {"__name__": "__main__"}
        exec(CELL.format(scale=scale, shift=shift), namespace)
        return fingerprint(namespace["in_a_notebook"]())

    assert key(1, 0) == key(1, 0)
    assert len({key(1, 0), key(2, 0), key(1, 1)}) == 3


def test_a_plugins_helpers_are_imported_from_beside_it_and_count():
    folder = Path("elsewhere")
    (folder / "tools").mkdir(parents=True)
    (folder / "tools" / "__init__.py").write_text("from .deep import VALUE")
    (folder / "mine.py").write_text("import os, tools\ndef value():\n    return tools.VALUE")
    keys = []
    for value in (1, 2, 1):
        (folder / "tools" / "deep.py").write_text(f"VALUE = {value}")
        plugin = load_file(folder / "mine.py")
        assert plugin.value() == value
        keys.append(fingerprint(plugin.value))
    assert keys[0] == keys[2] != keys[1]


def test_an_edit_to_a_versioned_package_counts_inside_a_scikit_pipeline(monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("versioned").mkdir()
    Path("versioned/__init__.py").write_text("__version__ = '1.0'")
    keys = set()
    for body in ("pass", "scale = 2"):
        Path("versioned/steps.py").write_text(f"class Step:\n    {body}")
        steps = importlib.reload(importlib.import_module("versioned.steps"))
        keys.add(fingerprint(make_pipeline(steps.Step(), Ridge())))
    assert len(keys) == 2


def test_keys_cover_the_planner_and_the_training():
    from hetbench.engine import plan

    covered = {module.name for module in imported_by(plan._ENGINE)[0]}
    assert {"hetbench.engine.plan", "hetbench.core.training", "hetbench.core.checking"} <= covered
