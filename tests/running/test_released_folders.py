"""A sweep's folder as hetbench 0.1.0 wrote it."""

import shutil
from pathlib import Path

import pandas as pd

from hetbench.cli.main import dispatch
from tests.conftest import ROOT


def test_its_report_is_rebuilt_with_the_same_scores_and_the_same_saved_model(run):
    original, folder = ROOT / "tests" / "cases" / "format_1", Path("outputs/evaluate/old")
    shutil.copytree(original / "sweep", folder)
    shutil.copy(original / "competing.csv", ".")
    assert dispatch(["report", str(folder)]) == 0
    before, after = (pd.read_csv(own / "summary.csv") for own in (original / "sweep", folder))
    pd.testing.assert_frame_equal(before, after[before.columns])
    saved = [(own / "signature.json").read_bytes() for own in (original / "sweep", folder)]
    assert saved[0] == saved[1]
    assert "Final signature" in (folder / "report.html").read_text(encoding="utf-8")
