"""Every `hetbench` command in the manual runs, at toy size."""

import re
import shlex
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hetbench.cli.main import dispatch
from hetbench.components.data.mirna_stand_in import MirnaStandIn
from hetbench.testing import example_cohort
from tests.cli.test_experiments import TOYS
from tests.conftest import ROOT, SMALL
from tests.test_docs import PAGES

TUTORIAL = ROOT / "docs" / "tutorial.md"
# These need a server, a cluster, an installation or minutes. Other tests run them locally.
ELSEWHERE = re.compile(
    r"hetbench (ui|scorecard|rerun|reproduce)|executor=|hydra/|new-plugin|my_(method|study)|TMPDIR"
    r"|\.R\]"
)
# These words of the manual stand for files, or ask for more than a toy has.
STAND_INS = {
    r"PATH/TO/mskcc": "arrays.parquet",
    r"PATH/TO/aml": "my_blocks",
    r"PATH/TO/gut": "binary.csv",
    r"PATH/TO/bladder": "competing.csv",
    r"PATH/TO/\w+|my_cohorts?/?|new_cohorts|my_pilot|new_samples.csv": "cohort.csv",
    r"'plugins=\[mine.py\]' data.path=A,B,C (.*),mine": r"data.path=cohort.csv,binary.csv \1",
    r"my_genes.txt": "[gene01,gene02]",
    r"MY_STUDY": "1",
    r"\[TCGA\]": "[0]",
    r"precision=[\d.]+": "precision=0.1",
}
# These make the saved model that a command needs.
ONE_STUDY = ("validation=external", "validation.train=[0]", "analysis=export")
ONE_SPLIT = ("validation=holdout", "replicates=1", "interval_splits=0", "analysis=export")


def with_stand_ins(command):
    for pattern, stand_in in STAND_INS.items():
        command = re.sub(pattern, stand_in, command)
    return command


def commands_in(pages):
    blocks = (b for page in pages for b in page.read_text(encoding="utf-8").split("```")[1::2])
    lines = (line for block in blocks for line in block.replace("\\\n", "").splitlines())
    found = (re.match(r"(?:.*uv run )?(hetbench(?: [^#>]*|$))", line) for line in lines)
    return [" ".join(match[1].split()) for match in found if match]


def commands():
    unique = dict.fromkeys(map(with_stand_ins, commands_in(PAGES)))
    tested = [*commands_in([TUTORIAL]), *(f"hetbench experiment={name}" for name in TOYS)]
    return [text for text in unique if text not in tested and not ELSEWHERE.search(text)]


def write_cohorts(command):
    rng = np.random.default_rng(0)
    Path("weights.csv").write_text("gene,weight\ngene01,1\ngene02,-1\n")
    Path("gene_sets.gmt").write_text("first\t\tgene01\tgene02\nsecond\t\tgene03\tgene04\n")
    if "my_blocks" in command:
        write_blocks(Path("my_blocks"))
    for name, data in (
        ("cohort.csv", example_cohort()),
        ("binary.csv", example_cohort("binary")),
        ("competing.csv", example_cohort("competing")),
        ("arrays.parquet", MirnaStandIn(features=900).load().cohort),
    ):
        if name not in command:
            continue
        table = pd.DataFrame(data.x, pd.Index(data.samples, name="sample"), data.features)
        if name == "binary.csv":
            table = (2**table).assign(bmi=rng.normal(25, 3, len(data)))
        timed = {"time": data.outcome.value, "event": data.outcome.status}
        table = table.assign(**{"outcome": timed["event"]} if name == "binary.csv" else timed)
        if name == "arrays.parquet":
            table.to_parquet(name)
            continue
        for column in ("er", "debulk_suboptimal", "female", "stage_t1", "grade_high"):
            table[column] = rng.integers(2, size=len(data))
        table.assign(age=rng.normal(68, 9, len(data)), study=np.arange(len(data)) % 2).to_csv(name)


def write_blocks(folder):
    data = example_cohort()
    ids = pd.Index(data.samples, name="sample")
    table = pd.DataFrame(data.x, ids, data.features)
    outcome = {"time": data.outcome.value, "event": data.outcome.status}
    folder.mkdir()
    pd.DataFrame(outcome | data.covariates, ids).to_csv(folder / "samples.csv")
    table.iloc[:, :10].to_csv(folder / "rna.csv")
    table.iloc[:, 10:20].to_csv(folder / "mirna.csv")


def toy_settings(words):
    """They follow the command's own, and so replace them."""
    given = dict(word.partition("=")[::2] for word in words)
    toy = [*TOYS.get(given.get("experiment"), SMALL), "replicates=2", "workers=1"]
    if "model" in given:
        toy = [word for word in toy if not word.startswith("model=")]
    if given.get("experiment") == "evaluate":
        toy += ["replicates=1", "interval_splits=0"]
    if given.get("experiment") == "benchmark":
        toy = ["replicates=1", "workers=1"]
    if "data" in given:
        toy = [word for word in toy if not word.startswith(("data", "model.steps"))]
    if given.get("experiment") == "sample_size":
        toy = [word for word in toy if not word.startswith("data")]
        toy += [] if "data" in given else ["generator.features=30", "generator.informative=10"]
        toy += ["analysis.sample_size.confirmation=4", "analysis.resemblance.draws=1"]
    return toy


@pytest.mark.parametrize("command", commands())
def test_command(run, command):
    write_cohorts(command)
    words = shlex.split(command)[1:]
    if words[:1] == ["report"]:
        words[1:] = [str(run(*SMALL, f"model={model}").folder) for model in ("lasso", "ridge")]
    elif words[:1] in (["score"], ["validate"]):
        training = ONE_STUDY if words[0] == "validate" else ONE_SPLIT
        fitted = run("experiment=evaluate", "data=files", "data.path=cohort.csv", *training)
        Path("signature.json").write_bytes((fitted.folder / "signature.json").read_bytes())
    elif words[:1] not in (["list"], ["describe"], ["check"]):
        words += toy_settings(words)
    assert dispatch(words) == 0


def test_the_tutorial_works_as_written_and_gives_the_risks_that_it_shows(run, capsys):
    for command in commands_in([TUTORIAL]):
        words = shlex.split(command)[1:]
        if words[0] in ("experiment=evaluate", "validate"):  # the saved model is still the same
            words += ["workers=1", "replicates=1", "interval_splits=2"]
        capsys.readouterr()
        assert dispatch(words) == 0
    printed = pd.read_csv(StringIO(capsys.readouterr().out))
    text, session = TUTORIAL.read_text(encoding="utf-8"), {}
    exec(text.split("```python\n")[1].partition("```")[0], session)
    pd.testing.assert_frame_equal(session["risks"], printed, check_dtype=False)
    shown = [row.split(" | ") for row in re.findall(r"^\| patient\d+ \| (.*) \|$", text, re.M)]
    numbers = printed[["score", "risk_by_1826", "risk_by_3652"]].to_numpy()
    assert numbers == pytest.approx(np.array(shown, float), abs=0.0051)
