"""What the terminal shows at the end of a command."""

import shlex
import sys
import textwrap
from typing import TYPE_CHECKING

from hetbench.core.errors import counted
from hetbench.core.words import clock
from hetbench.reporting.answer import LEADERS
from hetbench.reporting.caveats import merged, missing_intervals
from hetbench.reporting.mlflow.settings import web_address
from hetbench.reporting.mlflow.view import WAY_BACK
from hetbench.reporting.published import tally
from hetbench.reporting.tables import compact
from hetbench.running.forecast import Forecast
from hetbench.running.sweep import Results

if TYPE_CHECKING:
    from pandas import DataFrame


def show_results(results: Results) -> None:
    sweep = results.sweep
    table, legend = compact(sweep)
    for alert in merged(sweep.manifest.alerts):
        print(f"\n{alert}")
    print()
    # An experiment's own answer takes the place of a simulation's scores.
    if sweep.jobs[0].observed or LEADERS in results.tables:
        print_table(table)
        print(f"\n{legend}")
    summary = sweep.summary
    if undefined := summary["n_undefined"].sum():
        print(
            f"The means leave out {counted(undefined, 'score')} that could not be computed, as "
            "when a test set has no events. The report gives the reasons."
        )
    if failed := summary["n_failed"].sum():
        print(f"The means lack {counted(failed, 'score')} of failed fits. The report says why.")
    for line in [*missing_intervals(sweep), *merged(sweep.manifest.caveats)]:
        print(line)
    for line in sweep.manifest.skipped:
        print(f"Skipped {line}")
    if (published := results.tables.get("published")) is not None:
        print(tally(published))
    for paragraph in results.answer:
        print(f"\n{textwrap.fill(paragraph, 100)}")
    print(f"\nReport   {sweep.folder / 'report.html'}\nSummary  {sweep.folder / 'summary.csv'}")
    if results.tracked and (server := web_address(results.tracked.uri)):
        print(f"MLflow   {server}{results.tracked.pages.table}\n         {WAY_BACK}")
    elif results.tracked:
        output = str(sweep.output)
        setting = "" if output == "outputs" else f" output={shlex.quote(output)}"
        print(f"MLflow   hetbench ui{setting}")
    sys.stdout.flush()
    for error in results.errors:
        print(f"Error: {error}", file=sys.stderr)


def show_forecast(forecast: Forecast) -> None:
    print_table(forecast.jobs, most=len(forecast.jobs))
    for line in forecast.skipped:
        print(f"Skipped {line}")
    print(
        f"\n{len(forecast.jobs)} jobs and {forecast.fits:,} fits to do, in about "
        f"{clock(forecast.seconds)} on {forecast.workers} workers, plus the report."
    )


def print_table(table: "DataFrame", most: int = 16) -> None:
    cells = [[str(c) for c in table.columns], *table.head(most).map(str).to_numpy().tolist()]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    for row in cells:
        print(
            "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()
        )
    if len(table) > most:
        print(f"... and {len(table) - most:,} more rows")
