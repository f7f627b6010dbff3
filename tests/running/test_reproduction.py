"""`hetbench reproduce`, on a toy paper whose figures are known."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from hetbench.cli.main import dispatch
from hetbench.config.composition import compose_sweep
from hetbench.config.designs import read_papers
from hetbench.config.options import load_options
from hetbench.config.reproduction import read_request
from hetbench.core.errors import UserError
from hetbench.engine.store import Store
from hetbench.running import reproduction, timesheet
from hetbench.running.timesheet import Sitting, Timesheet, cpu_seconds
from tests.browser.conftest import browser  # noqa: F401
from tests.browser.reading import check_if_chromium_is_there
from tests.conftest import ROOT

pytestmark = pytest.mark.usefixtures("shortcuts")

# Without signal no model ranks new patients, so their concordance is 0.5.
EXPERIMENT = """\
# @package _global_
defaults:
  - override /generator: transcriptome
  - override /preprocessor: none
  - override /model: mas_o_menos
  - override /metric: concordance
replicates: 24
generator: {n: 30, features: 5, informative: 0, clinical_signal: 0, external_n: EXTERNAL}
published:
  - {where: {metric: concordance}, value: 0.5, tolerance: 0.05}
  - {where: {metric: concordance}, value: 0.8, tolerance: 0.05}
  - {where: {metric: auc}, value: 0.5, tolerance: 0.05}
"""
PAPER = """\
citation: Toy <et> al.
found: Noise predicts nothing.
experiments:
  one: {quick: [replicates=3], stand_in: Noise stands in for patients.}
  two: {quick: [replicates=3]}
"""


@pytest.fixture(autouse=True)
def toy_paper():
    for group in ("paper", "experiment"):
        Path("conf", group).mkdir(parents=True)
    Path("conf/paper/toy.yaml").write_text(PAPER)
    Path("conf/experiment/one.yaml").write_text(EXPERIMENT.replace("EXTERNAL", "200"))
    Path("conf/experiment/two.yaml").write_text(EXPERIMENT.replace("EXTERNAL", "201"))


def reproduce(*words):
    return dispatch(["reproduce", "--config-dir=conf", "workers=1", *words])


def table(name, size="full"):
    return pd.read_csv(f"outputs/reproduce/{size}/{name}.csv").set_index("experiment")


def test_the_quick_size_claims_nothing_and_the_full_size_tops_it_up(capsys, request):
    assert reproduce("experiment=one", "size=quick") == 0
    assert set(table("published", "quick")["agrees"]) == {"too few to tell"}
    assert "None can be judged" in capsys.readouterr().out
    assert reproduce("experiment=one") == 0
    out, err = capsys.readouterr()
    assert "21 of 24 replicates to compute" in err
    assert "Of the 2 that can be judged, 1 agree" in out
    assert "For 1 more, this run lacks" in " ".join(out.split())
    assert list(table("published")["agrees"]) == ["yes", "no"]
    row = table("experiments").loc["one"]
    assert list(row[["agree", "differ", "not compared", "sittings"]]) == [1, 1, 1, 2]
    page = Path("outputs/reproduce/full/report.html").read_text(encoding="utf-8")
    assert f'href="{row["report"]}"' in page
    assert Path("outputs/reproduce/full", row["report"]).is_file()
    assert "Noise stands in for patients." in page
    assert "Toy &lt;et&gt; al." in page
    check_if_chromium_is_there(request, Path("outputs/reproduce/full"))


def test_parts_add_up_and_a_repeat_adds_no_time():
    reproduce("experiment=one", "size=quick")
    first = table("experiments", "quick")
    assert list(first.loc[["one", "two"], "state"]) == ["done", "not run"]
    reproduce("experiment=two", "size=quick")
    assert list(table("experiments", "quick").loc[["one", "two"], "state"]) == ["done", "done"]
    reproduce("experiment=one", "size=quick")
    times = ["wall minutes", "CPU minutes", "sittings"]
    assert table("experiments", "quick").loc["one", times].equals(first.loc["one", times])
    reproduce("experiment=one", "size=quick", "seed=2")  # other results, whose time is their own
    assert table("experiments", "quick").loc["one", "sittings"] == 1


def test_an_interrupted_run_resumes_and_its_time_counts(monkeypatch, capsys):
    write = Store.write

    def write_and_stop(store, shard):
        write(store, shard)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(Store, "write", write_and_stop)
        with pytest.raises(KeyboardInterrupt):
            reproduce("experiment=one")
    capsys.readouterr()
    reproduce("experiment=one")
    assert int(re.search(r"(\d+) of 24 replicates", capsys.readouterr().err)[1]) < 24
    sittings = Timesheet(Path("outputs/reproduce/times")).sittings()
    assert sorted(sitting.finished for sitting in sittings) == [False, True]
    total = sum(sitting.wall_seconds for sitting in sittings)
    assert 60 * table("experiments").loc["one", "wall minutes"] == pytest.approx(total)


def test_results_of_an_ordinary_sweep_are_said_to_be_untimed(capsys):
    dispatch(["--config-dir=conf", "experiment=one", "replicates=2", "workers=1"])
    reproduce("experiment=one", "size=quick")
    assert "leaves out what other commands" in " ".join(capsys.readouterr().out.split())


def test_a_failure_does_not_lose_the_other_experiments(monkeypatch, capsys):
    run = reproduction.run_composition

    def fail_in_one(composition, *rest):
        if composition.name == "one":
            raise MemoryError("too large")
        return run(composition, *rest)

    monkeypatch.setattr(reproduction, "run_composition", fail_in_one)
    assert reproduce("paper=toy", "size=quick") == 1
    assert list(table("experiments", "quick").loc[["one", "two"], "state"]) == ["failed", "done"]
    assert "Error: one: MemoryError: too large" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("paper=centres", "Did you mean centers"),
        ("experiment=evaluate", "no such experiment to run"),
        ("size=tiny", "no such size"),
        ("data.path=x", "as in normalization.data.path=DIR"),
        ("paper=toy one.output=x", "cannot be set for one experiment"),
        ("experiment=one two.seed=2", "two is not chosen"),
        ("paper=toy two.generator.nn=5", "In the experiment two"),
        ("paper=toy seed=1,2", "one value"),
    ],
)
def test_a_mistake_is_refused_before_any_work(words, message):
    with pytest.raises(UserError, match=message):
        reproduce(*words.split())
    assert not Path("outputs").exists()


def test_the_shipped_quick_sizes_keep_the_papers_designs():
    options = load_options([])
    for overrides in read_request(["size=quick"], read_papers(options)).commands.values():
        assert set(compose_sweep(overrides, options).changed) <= {"validation.samples"}


def test_the_manuals_commands_are_understood():
    manual = (ROOT / "docs/studies/reproduce.md").read_text(encoding="utf-8")
    lines = re.findall(r"^hetbench reproduce(.*)", manual, re.MULTILINE)
    requests = [read_request(shlex.split(line), read_papers(load_options([]))) for line in lines]
    own_copy = ["experiment=normalization", "data=files", "data.path=PATH/TO/mskcc"]
    assert own_copy in [request.commands.get("normalization") for request in requests]


def test_a_sitting_is_saved_while_it_lasts(monkeypatch):
    monkeypatch.setattr(timesheet, "_SECONDS_BETWEEN_SAVES", 0.001)
    sheet = Timesheet(Path("times"))
    with sheet.timing(Sitting("one", "full", ["key"])):
        (first,) = sheet.sittings()
        while (later := sheet.sittings()[0]).wall_seconds == first.wall_seconds:
            pass
        assert not later.finished
    assert sheet.sittings()[0].finished


def test_cpu_time_includes_workers_whether_they_live_or_not():
    work = "import time\nwhile time.process_time() < 0.2: pass\nprint(flush=True); input()"
    before, pipe = cpu_seconds(), subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", work], stdin=pipe, stdout=pipe) as worker:
        worker.stdout.readline()
        assert cpu_seconds() - before > 0.15
        worker.communicate(b"\n")
    assert cpu_seconds() - before > 0.15
