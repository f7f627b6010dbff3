"""`hetbench ui` as a user meets it. Both tests share one server."""

import re
import socket
import subprocess
import sys
from itertools import takewhile
from types import SimpleNamespace
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest

import hetbench
from hetbench.cli.main import dispatch
from hetbench.reporting.mlflow.client import client_for
from hetbench.testing import example_cohort
from tests.conftest import SMALL

PATIENCE = 120_000  # in milliseconds
# The command, in a process that notes and refuses any attempt to reach another machine.
WATCHED_UI = """
import sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo") and "127.0.0.1" not in repr(arguments[:2]):
        print(event, arguments, file=open("traffic.txt", "a"), flush=True)
        raise OSError("only loopback is allowed")

sys.addaudithook(watch)
from hetbench.cli.main import main
main()
"""


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """Two sweeps of one experiment, and the links that `hetbench ui` prints for the later."""
    folder = tmp_path_factory.mktemp("served")
    cohort = example_cohort(features=5)
    table = pd.DataFrame(cohort.x, pd.Index(cohort.samples, name="sample"), cohort.features)
    table.assign(time=cohort.outcome.value, event=cohort.outcome.status).to_csv(folder / "mine.csv")
    sweep = ("experiment=evaluate", "validation=kfold", "validation.folds=3", "baselines=[]")
    sweep += ("metric=concordance", "interval_splits=0", "replicates=2", "workers=1")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        hetbench.run(*sweep, "model=no_covariates", "analysis=none", data=folder / "mine.csv")
        results = hetbench.run(*sweep, "model=cox,mas_o_menos", data=folder / "mine.csv")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        command = [sys.executable, "-c", WATCHED_UI, "ui", f"port={port}"]
        server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True)
    with server:
        try:
            printed = "".join(takewhile(lambda line: "Ctrl-C" not in line, server.stdout))
            table, charts, report = re.findall(r"http://\S+", printed)
            address = f"http://127.0.0.1:{port}"
            yield SimpleNamespace(
                address=address, table=table, charts=charts, report=report, results=results
            )
        finally:
            server.terminate()
    assert not (folder / "traffic.txt").exists()


def cells(page, column):
    """The texts of a column of the runs table, from the top down."""
    found = page.locator(f'.ag-cell[col-id="{column}"]')
    found.first.wait_for()
    rows = found.evaluate_all("all => all.map(c => [+c.parentNode.ariaRowIndex, c.innerText])")
    return [text for _, text in sorted(rows)]


def test_the_printed_link_leads_to_the_runs_a_chart_and_the_report(page, served):
    page.set_default_timeout(PATIENCE)
    requests = []
    page.context.on("request", lambda request: requests.append(urlsplit(request.url)))
    means = served.results.summary["mean"].tolist()

    page.goto(served.table)
    assert cells(page, "params.`model`") == ["-", "cox", "mas_o_menos"]
    assert list(map(float, cells(page, "metrics.`concordance`")[1:])) == pytest.approx(means)
    assert all(text.startswith("mine.csv") for text in cells(page, "attributes.`Dataset`"))

    page.goto(served.charts)
    card = page.get_by_test_id("experiment-view-compare-runs-card")
    card.locator(".bars .point").nth(1).wait_for()
    assert card.get_by_role("heading").inner_text() == "concordance"
    bars = card.locator(".js-plotly-plot").evaluate("plot => plot.data[0]")
    assert sorted(bars["x"]) == pytest.approx(sorted(means))
    assert sorted(name.split()[0] for name in bars["names"]) == ["cox", "mas_o_menos"]
    assert len(set(bars["marker"]["color"])) == 2

    page.get_by_role("link", name=re.compile("^cox")).click()
    page.goto(served.address + "/" + page.get_by_role("link", name="Report").get_attribute("href"))
    assert page.url == served.report
    report = page.frame_locator(".mlflow-html-iframe")
    assert "Outcome by risk group" in report.locator("#withheld").text_content()
    report.get_by_role("link", name="Methods").click()
    assert report.locator("#design").evaluate("e => e.getBoundingClientRect().top < innerHeight")
    viewer = report.locator("#viewer")
    report.locator('a[data-file="summary.csv"]').first.click()
    assert "mas_o_menos" in viewer.locator("textarea").input_value()
    viewer.get_by_role("button").click()
    report.locator('a[data-file$=".svg"]').first.click()
    viewer.locator("img").wait_for()

    page.get_by_role("link", name="evaluate", exact=True).first.click()
    page.get_by_role("link", name="Experiments").first.click()
    page.get_by_role("link", name="Default").click()
    page.wait_for_url(re.compile("experiments/0/runs"))
    assert {url.hostname for url in requests if url.scheme.startswith("http")} == {"127.0.0.1"}


def test_a_tracking_server_gets_every_replicate_once(served, monkeypatch, capsys):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", served.address)
    results = hetbench.run(*SMALL, "metric=mse", "workers=1")
    assert not results.errors
    assert dispatch(["report", str(results.folder)]) == 0
    pages = results.tracked.pages
    assert f"{served.address}/{pages.table}" in capsys.readouterr().out

    client = client_for(served.address)
    comparison, *arms = client.search_runs([pages.experiment])
    assert [run.info.status for run in (comparison, *arms)] == ["FINISHED"] * 5
    files = {file.path for file in client.list_artifacts(pages.comparison)}
    assert {"report.html", "summary.csv", "figures"} <= files
    histories = [client.get_metric_history(run.info.run_id, "replicate/mse") for run in arms]
    logged = [step.value for history in histories for step in history]
    assert np.sort(logged).tolist() == np.sort(results.replicates["value"]).tolist()
