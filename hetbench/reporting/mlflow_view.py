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
_PAGES = "hetbench.pages"
_MOST_MAIN_METRICS = 6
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


def color(position: int) -> str:
    """Neighbours get hues that lie far apart."""
    shade = (0.42, 0.62, 0.3)[position // 8 % 3]
    rgb = colorsys.hls_to_rgb((0.58 + position * _GOLDEN_TURN) % 1, shade, 0.6)
    return "#" + bytes(round(255 * part) for part in rgb).hex()


def saved_view(
    sweep: str, params: Sequence[str], means: Sequence[str], details: Collection[str], time: int
) -> dict[str, str]:
    """The experiment's tag that shows a sweep's runs, with `params` and the first `means` as
    columns. `details` names the metrics that hold errors, limits and counts."""
    main = means[:_MOST_MAIN_METRICS]
    columns = {f"params.`{key}`": _width(key) for key in params}
    columns |= {f"metrics.`{name}`": _width(name) for name in main}
    sections = {
        "Means": [_bars(name) for name in means],
        "Monte Carlo errors, intervals and counts": [_bars(name) for name in sorted(details)],
        "replicate": [],  # MLflow fills it with the metrics of that prefix
    }
    state = {
        "searchFilter": f"tags.`sweep.{sweep}` = 'true'",
        "selectedColumns": list(columns),
        "columnOrder": list(columns),
        "columnWidths": columns,
        "runsHiddenMode": "SHOW_ALL",
        "isAccordionReordered": True,
        "compareRunSections": [
            {"uuid": name, "name": name, "display": name == "Means", "isReordered": True}
            for name in sections
        ],
        "compareRunCharts": [
            chart | {"metricSectionId": name} for name, own in sections.items() for chart in own
        ],
    }
    # A tag holds 5,000 characters on older servers.
    packed = base64.b64encode(zlib.compress(json.dumps(state).encode())).decode()
    view = {"name": f"Sweep {sweep}", "createdAt": time, "state": f"deflate;{packed}"}
    return {f"mlflow.sharedViewState.{sweep}": json.dumps(view)}


def _bars(metric: str) -> dict[str, Any]:
    # `mse/mean` repeats `mse`, for the charts that MLflow makes outside this view.
    is_repeat = metric.endswith("/mean")
    return {"uuid": metric, "type": "BAR", "metricKey": metric, "deleted": is_repeat}


def _width(heading: str) -> int:
    """In pixels."""
    return max(120, 8 * len(heading) + 40)
