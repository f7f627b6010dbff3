"""A sweep's saved view in MLflow's web pages, and the links to it.

The view's fields are those that MLflow's own "Save as new view" writes. tests/browser holds that
the pages still understand them.
"""

import base64
import colorsys
import json
import zlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

# Without it, MLflow shows its pages for language models.
_MODE = {"workflowType": "machine_learning"}
# For a server that hetbench did not start.
WAY_BACK = 'If MLflow shows its GenAI pages, click "Model training" at the top left, once.'
_PAGES = "hetbench.pages"
_MOST_MAIN_METRICS = 6
_NAME_COLUMN = "attributes.`Run Name`"
_DATASET_COLUMN = "attributes.`Dataset`"
_CREATED_COLUMN = "runDateAndNestInfo"
_RUNS_AT_ONCE = 100  # that MLflow loads
_BAR_HEIGHT = 18
_GOLDEN_TURN = 0.381966


@dataclass(frozen=True)
class Pages:
    """Addresses of a sweep's pages, to be put after the server's."""

    experiment: str
    sweep: str
    comparison: str  # the id of the run that holds the report

    @classmethod
    def latest(cls, experiment: str, tags: Mapping[str, str]) -> "Pages | None":
        """None if only an earlier version of hetbench has logged to the experiment."""
        return cls(experiment, *json.loads(tags[_PAGES])) if _PAGES in tags else None

    @property
    def tags(self) -> dict[str, str]:
        """The experiment's tags that make this sweep the latest."""
        return {_PAGES: json.dumps([self.sweep, self.comparison])}

    @property
    def table(self) -> str:
        return f"{runs_page(self.experiment)}&{urlencode({'viewStateShareKey': self.sweep})}"

    @property
    def charts(self) -> str:
        return f"{self.table}&compareRunsMode=CHART"

    @property
    def report(self) -> str:
        return runs_page(self.experiment, f"/{self.comparison}/artifacts/report.html")


def runs_page(experiment: str, within: str = "") -> str:
    return f"#/experiments/{experiment}/runs{within}?{urlencode(_MODE)}"


def color(sweep: str, position: int) -> str:
    """Neighbours get hues that lie far apart. Each sweep starts at a hue of its own."""
    first = zlib.crc32(sweep.encode()) / 2**32
    shade = (0.42, 0.62, 0.3)[position // 8 % 3]
    rgb = colorsys.hls_to_rgb((first + position * _GOLDEN_TURN) % 1, shade, 0.6)
    return "#" + bytes(round(255 * part) for part in rgb).hex()


@dataclass(frozen=True)
class View:
    """A sweep's runs, with `params` and the first `means` as columns, and a chart of each mean."""

    sweep: str
    params: Mapping[str, Collection[str]]  # with their values
    means: Sequence[str]
    details: Collection[str]  # the metrics that hold errors, limits and counts
    runs: int

    def tags(self, time: int) -> dict[str, str]:
        """The experiment's tags that save it."""
        state = {"searchFilter": f"tags.`sweep.{self.sweep}` = 'true'"}
        text = json.dumps(state | self._table() | self._charts())
        # A tag holds 5,000 characters on older servers.
        packed = base64.b64encode(zlib.compress(text.encode())).decode()
        saved = {"name": f"Sweep {self.sweep}", "createdAt": time, "state": f"deflate;{packed}"}
        return {f"mlflow.sharedViewState.{self.sweep}": json.dumps(saved)}

    def _table(self) -> dict[str, Any]:
        widths = {f"params.`{key}`": _width([key, *own]) for key, own in self.params.items()}
        widths |= {f"metrics.`{name}`": _width([name]) for name in self.means[:_MOST_MAIN_METRICS]}
        return {
            "selectedColumns": [*widths, _DATASET_COLUMN],
            "columnOrder": [_NAME_COLUMN, _CREATED_COLUMN, *widths, _DATASET_COLUMN],
            # The time of creation cannot be hidden, so it shrinks to the icon of the run's status.
            "columnWidths": widths | {_NAME_COLUMN: 215, _CREATED_COLUMN: 40},
        }

    def _charts(self) -> dict[str, Any]:
        sections = {
            "Means": self.means,
            "Monte Carlo errors, intervals and counts": sorted(self.details),
            "replicate": [],  # MLflow fills it with the metrics of that prefix
        }
        height = max(300, 130 + _BAR_HEIGHT * min(self.runs, _RUNS_AT_ONCE))
        layout = {"isReordered": True, "columns": 2, "cardHeight": height}
        return {
            "runsHiddenMode": "SHOW_ALL",
            "isAccordionReordered": True,
            "compareRunSections": [
                {"uuid": name, "name": name, "display": name == "Means", **layout}
                for name in sections
            ],
            "compareRunCharts": [
                _bars(metric, name) for name, metrics in sections.items() for metric in metrics
            ],
        }


def _bars(metric: str, section: str) -> dict[str, Any]:
    chart = {"uuid": metric, "type": "BAR", "metricKey": metric, "metricSectionId": section}
    # `mse/mean` repeats `mse`, for the charts that MLflow makes outside this view.
    return chart | {"displayName": metric, "deleted": metric.endswith("/mean")}


def _width(texts: list[str]) -> int:
    """Of a column, in pixels."""
    return min(max(85, 34 + 8 * max(map(len, texts))), 200)
