import json
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

from hetbench.cli.main import dispatch
from hetbench.core.errors import UserError
from hetbench.testing import example_cohort
from tests.conftest import SMALL

PLUGIN = """
from pathlib import Path
from hetbench.api import component
from scoring_tools import combine

@component("model", "mine", depends_on=["count.txt"])
def mine(training, rng, *, power: float = 1):
    count = int(Path("count.txt").read_text())
    return lambda samples: combine(samples.x[:, :count]) * power
"""


@pytest.fixture
def folder(run, monkeypatch, tmp_path):
    """A sweep's folder, on another machine that has nothing else but the data."""
    cohort, project = example_cohort(features=6), tmp_path / "project"
    (project / "conf" / "model").mkdir(parents=True)
    (project / "conf" / "model" / "strong.yaml").write_text("defaults: [mine, _self_]\npower: 2")
    (project / "mine.py").write_text(PLUGIN)
    (project / "scoring_tools.py").write_text("def combine(x):\n    return x.sum(axis=1)")
    (project / "count.txt").write_text("3")
    table = pd.DataFrame(cohort.x, cohort.samples, cohort.features)
    table.assign(time=cohort.outcome.value, event=cohort.outcome.status).to_csv(project / "c.csv")
    monkeypatch.chdir(project)
    sweep = ("experiment=evaluate", "data=files", "data.path=c.csv", "plugins=[mine.py]")
    small = ("model=strong", "analysis=none", "replicates=2", "interval_splits=2", "baselines=[]")
    first = run(*sweep, *small, config_dir="conf").folder.resolve()
    monkeypatch.chdir(tmp_path)
    shutil.move(first, "sweep")
    shutil.move(project / "c.csv", "c.csv")
    shutil.rmtree(project)
    del sys.modules["scoring_tools"]
    return Path("sweep")


def test_a_sweep_reruns_after_its_files_are_gone_and_notices_other_data(folder, capsys):
    kept = {path.name for path in (folder / "inputs").rglob("*.*")}
    assert kept == {"mine.py", "scoring_tools.py", "count.txt", "strong.yaml"}
    assert dispatch(["rerun", "sweep", "workers=1"]) == 0
    assert "The numbers are equal, to the last digit" in capsys.readouterr().out

    pd.read_csv("c.csv").iloc[:-5].to_csv("other.csv", index=False)
    assert dispatch(["rerun", "sweep", "workers=1", "data.path=other.csv"]) == 1
    told = capsys.readouterr().out
    assert "The numbers differ" in told
    assert "have changed: other.csv" in told

    Path("c.csv").unlink()
    with pytest.raises(UserError, match="Say where they are now"):
        dispatch(["rerun", "sweep"])


def test_a_folder_without_provenance_reruns_and_says_what_it_lacks(run, capsys):
    folder = run(*SMALL, "metric=mse").folder
    (folder / "provenance.json").unlink()
    manifest = json.loads((folder / "sweep.json").read_text())
    for job in manifest["jobs"]:
        for key in ("recompute", "fit_timeout", "interval_splits"):
            del job["config"][key]
    (folder / "sweep.json").write_text(json.dumps(manifest))
    assert dispatch(["rerun", str(folder), "workers=1"]) == 0
    assert "kept no copies of plugins" in capsys.readouterr().out
