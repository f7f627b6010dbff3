"""The report as a page. tests/cli/test_experiments.py also opens every experiment's."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.image import imread

import hetbench
from hetbench.api import component
from hetbench.core.plotting import panels
from hetbench.core.sweep import Finding
from hetbench.reporting.cells import MOST_ROWS, Link
from hetbench.reporting.findings import analyze
from hetbench.reporting.page import write_page
from hetbench.reporting.report import write_report
from hetbench.running.sweep import republish
from tests.browser.reading import PHONE, check_report, settle
from tests.conftest import ROOT, SMALL

MARKUP = "<img src=x onerror=alert(1)></script>"


def line_figure():
    figure, (ax,) = panels()
    ax.plot([0, 1], [0, 1], label=MARKUP)
    return figure


def opened(page, *findings, text="Which? This one."):
    about = dict.fromkeys(["title", "description", "command"], text)
    write_page(Path(), **about, answer=[text], errors=[text], findings=list(findings))
    page.goto(Path("report.html").resolve().as_uri())


def column(page, index):
    return page.locator(f"tbody tr:visible td:nth-child({index})").all_inner_texts()


@pytest.mark.rendered
def test_the_default_report_and_a_comparison(page, shortcuts):
    sweeps = [hetbench.run(*SMALL, "workers=1", f"model={m}") for m in ("lasso", "no_covariates")]
    check_report(page, sweeps[0].folder)
    assert page.locator("#s-summary th").count() == 7  # both cohorts, and all five metrics
    assert page.locator("#answer + section h3").inner_text() == "Mean squared error"
    joined = republish([results.folder for results in sweeps])
    check_report(page.context.new_page(), joined.folder)


@pytest.mark.rendered
def test_a_folder_of_the_released_version(page, shortcuts):
    original, folder = ROOT / "tests" / "cases" / "format_1", Path("outputs/evaluate/old")
    shutil.copytree(original / "sweep", folder)
    shutil.copy(original / "competing.csv", ".")
    assert not republish([folder]).errors
    check_report(page, folder)


@pytest.mark.parametrize("phone", [False, True])
def test_a_long_table_is_sorted_and_filtered_whole(page, phone):
    scores = [None, *(10.0 - 3 * k for k in range(39))]
    table = pd.DataFrame({"gene": [f"g{k}" for k in range(40)], "score": scores, "model": "ridge"})
    wide = table.assign(**{f"measurement_{k}": range(k, k + 40) for k in range(4)})
    if phone:
        page.set_viewport_size(PHONE)
    opened(page, Finding("genes", "Genes", table=wide))
    settle(page)
    assert f"Showing {len(column(page, 1))} of 40 rows" in page.inner_text(".count")
    assert "model = ridge regression" in page.inner_text(".table")
    assert "Model" not in page.inner_text("thead")
    page.get_by_role("button", name="Score").click()
    assert column(page, 2)[:2] == ["-104", "-101"]
    page.get_by_role("button", name="Score").click()
    assert column(page, 1)[:2] == ["g1", "g2"]
    page.get_by_role("button", name="Show all").click()
    assert column(page, 1)[39:] == ["g0"]  # which has no score
    page.get_by_label("Filter rows").fill("G37")
    assert column(page, 1) == ["g37"]


def test_a_table_too_long_for_the_page_says_so(page):
    opened(page, Finding("long", "Long", table=pd.DataFrame({"k": range(MOST_ROWS + 1)})))
    page.click("summary")
    assert f"of {MOST_ROWS + 1:,} rows" in page.inner_text(".cut")
    assert len(pd.read_csv("long.csv")) == MOST_ROWS + 1


def test_a_figure_is_enlarged_and_saved_as_png(page):
    page.set_viewport_size(PHONE)
    opened(page, Finding("line", "A line", figure=line_figure()))
    page.click("figure img")
    assert page.locator("dialog img").bounding_box()["width"] > 2 * PHONE["width"]
    page.get_by_role("button", name="Close").click()
    with page.expect_download() as download:
        page.get_by_role("button", name="Figure as PNG").click()
    download.value.save_as("line.png")
    pixels = imread("line.png")
    assert pixels.shape[1] > 2000
    assert pixels.std() > 0


def test_text_stays_text(page):
    table = pd.DataFrame({MARKUP: [MARKUP, f"`{MARKUP}`"], "go": [Link(MARKUP, "a b#.csv"), None]})
    opened(page, Finding(MARKUP, MARKUP, MARKUP, table, headline=[MARKUP]), text=f"Why? {MARKUP}")
    assert page.locator("img").count() == 0
    assert page.inner_text("#answer") == f"Why? {MARKUP}"
    assert page.inner_text("#answer b") == "Why?"
    assert column(page, 1)[0] == MARKUP
    assert page.get_attribute("td a", "href") == "a%20b%23.csv"


@pytest.mark.plugin_process
def test_the_shared_copy_lacks_even_the_title_of_a_plugins_private_finding(run):
    @component("analysis", "odd_ones")
    class OddOnes:
        def run(self, sweep):
            yield Finding("odd", "Is patient07 odd?", "Yes.", private=True)

    sweep = run(*SMALL, "model=no_covariates").sweep
    shared = write_report(sweep, *analyze(sweep, {"analysis": OddOnes()}))
    assert "patient07" not in shared.html
    assert "results of odd_ones" in shared.html


def test_the_shared_copy_names_what_it_lacks_and_opens_its_own_files(page, run):
    table = pd.DataFrame({"name": [MARKUP, "b"]})
    secret = pd.DataFrame({"sample": ["patient07", "patient08"]})
    findings = [
        Finding("open", "Open", table=table, figure=line_figure(), headline=["All is well."]),
        Finding("odd", "Odd samples", table=secret, private=True, headline=["patient07 is odd."]),
    ]
    shared = write_report(run(*SMALL, "model=no_covariates").sweep, findings, [])
    assert "patient0" not in shared.html
    assert shared.answer == ["All is well."]
    assert {file.name for file in shared.files} == {"summary.csv", "open.csv", "open.svg"}
    page.set_content(shared.html)
    assert "Odd samples" in page.inner_text("#withheld")
    page.click("#s-open a:text('CSV')")
    assert MARKUP in page.input_value("dialog textarea")
    page.keyboard.press("Escape")
    page.click("#s-open a:text('SVG')")
    assert page.is_visible("dialog img")
