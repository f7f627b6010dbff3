import importlib
import runpy
from types import SimpleNamespace

import pytest

from hetbench.cli.main import dispatch
from hetbench.core import registry
from hetbench.core.component import KINDS


@pytest.mark.parametrize("kind", KINDS)
def test_a_scaffold_passes_its_test_and_runs_its_experiment(kind, run, monkeypatch, tmp_path):
    name = f"my_{kind}"
    assert dispatch(["new-plugin", f"my-{kind}", f"kind={kind}"]) == 0
    monkeypatch.syspath_prepend(tmp_path / f"my-{kind}")
    runpy.run_path(f"my-{kind}/tests/test_{name}.py")["test_conforms"](tmp_path)
    installed = SimpleNamespace(name=name, load=lambda: importlib.import_module(f"hetbench_{name}"))
    points = [*registry.entry_points(group="hetbench"), installed]
    monkeypatch.setattr(registry, "entry_points", lambda group: points)
    results = run(f"experiment={name}", "replicates=2", "interval_splits=0")
    assert results.errors == []
    assert results.summary["n"].min() == 2
