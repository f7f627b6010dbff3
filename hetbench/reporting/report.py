"""Write a sweep's CSV files, figures and self-contained HTML report."""

import base64
import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import matplotlib as mpl
import pandas as pd

from hetbench.core.component import KINDS
from hetbench.core.plotting import STYLE
from hetbench.core.registry import COMPONENT, OWN_STEPS, nodes_in
from hetbench.core.sweep import OPTIONS, Finding, Sweep
from hetbench.reporting import tables
from hetbench.reporting.figures import metric_figures
from hetbench.reporting.problems import job_name

_MOST_ROWS = 400
_MOST_FINDING_ROWS = 60


@dataclass(frozen=True)
class Shareable:
    """What may go to MLflow: nothing that concerns a single patient."""

    html: str
    files: list[Path]


def write_report(sweep: Sweep, findings: list[Finding], errors: list[str]) -> Shareable:
    folder, problems = sweep.folder, sweep.table("problems")
    (folder / "figures").mkdir(exist_ok=True)
    tables.write_csv(tables.public_summary(sweep), folder / "summary.csv")
    files = [folder / "summary.csv"]
    if len(problems):
        tables.write_csv(problems.drop(columns="job"), folder / "problems.csv")
    with mpl.rc_context(STYLE):
        analyses = [_section(finding, folder, files) for finding in findings]
        metrics = [
            _section(finding, folder, files) | {"table": _metric_table(sweep, finding.name)}
            for finding in metric_figures(sweep)
        ]
    overview, legend = tables.compact(sweep)
    answer = [line for finding in findings for line in finding.headline]
    brief = len(overview) <= 20 and tables.shows_overview(sweep, answer)
    context = {
        "answer": answer,
        "manifest": sweep.manifest,
        "config": sweep.config,
        "caveats": tables.caveats(sweep),
        "overview": _cells(overview, 40) if brief else None,
        "legend": legend,
        "metrics": metrics,
        "design": _cells(_design(sweep), _MOST_ROWS),
        "command": sweep.manifest.command,
    }
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    template = jinja2.Environment(loader=loader, autoescape=True).get_template("report.html.j2")
    listed = _problem_table(sweep, problems)
    html = template.render(context, analyses=analyses, errors=errors, problems=_cells(listed, 100))
    (folder / "report.html").write_text(html, encoding="utf-8")
    # The text of an exception or of a Python warning may quote a sample.
    listed.loc[listed["kind"].isin(["crashed", "warning"]), "reason"] = "See the local report."
    context["command"] = _public_command(sweep)
    public = [section for section in analyses if not section["private"]]
    return Shareable(template.render(context, analyses=public, problems=_cells(listed, 100)), files)


def _public_command(sweep: Sweep) -> str:
    """Without the overrides whose values may identify patients."""

    def is_private(word: str) -> bool:
        key, _, value = word.lstrip("+~").partition("=")
        chooses_option = key in KINDS and not value.startswith("{")
        return not chooses_option and any(job.is_private(key) for job in sweep.jobs)

    return shlex.join(word for word in shlex.split(sweep.manifest.command) if not is_private(word))


def _section(finding: Finding, folder: Path, shareable: list[Path]) -> dict[str, Any]:
    """Write a finding's files, and return what the template shows of it."""
    section: dict[str, Any] = {
        "title": finding.title,
        "text": finding.text,
        "private": finding.private,
        "display": finding.display,
    }
    name, written = re.sub(r"[^\w.-]", "_", finding.name), []
    if finding.table is not None:
        written.append(folder / f"{name}.csv")
        tables.write_csv(finding.table, written[-1])
        shown = finding.table.dropna(axis=1, how="all") if len(finding.table) else finding.table
        idle = [
            c for c in ("compared", *tables.ARM, *OPTIONS) if c in shown and shown[c].nunique() == 1
        ]
        section["table"] = _cells(shown.drop(columns=idle), _MOST_FINDING_ROWS) | {
            "file": written[-1].name
        }
    if finding.figure is not None:
        png, svg = (folder / "figures" / f"{name}.{kind}" for kind in ("png", "svg"))
        finding.figure.savefig(png, dpi=170)
        finding.figure.set_layout_engine(None)  # the layout is settled, and costly
        finding.figure.savefig(svg, metadata={"Date": None, "Creator": None})
        section["image"] = base64.b64encode(png.read_bytes()).decode()
        section["width"] = round(finding.figure.get_figwidth() * 100)
        written += [png, svg]
    for file, text in finding.local_files.items():
        path = folder / Path(file).name
        if not (path.suffix == ".json" and path.exists()):  # a saved model may be in use
            path.write_text(text, encoding="utf-8")
    shareable += [] if finding.private else written
    return section | {"name": name}


def _cells(table: pd.DataFrame, most: int) -> dict[str, Any]:
    head = table.head(most)
    return {
        "columns": [str(column) for column in table.columns],
        "numeric": [dtype.kind in "fiu" for dtype in table.dtypes],
        "rows": [[tables.number(value) for value in row] for row in head.itertuples(index=False)],
        "more": len(table) - len(head),
    }


def _metric_table(sweep: Sweep, metric: str) -> dict[str, Any]:
    rows = sweep.summary[sweep.summary["metric"] == metric]
    keys = (tables.distinguishing(sweep, rows) or ["model"]) + ["time"] * bool(
        rows["time"].notna().any()
    )
    table = rows[keys].map(tables.label)
    if sweep.jobs[0].observed:  # where the spread of replicates would be taken for an interval
        headings = {"mean": "mean", "ci_low": "95% from", "ci_high": "to", "n": "replicates"}
    else:
        table["mean ± MC error"] = list(map(tables.with_error, rows["mean"], rows["mcse"]))
        headings = {"sd": "SD", "q025": "2.5%", "q975": "97.5%", "n": "replicates"}
    headings |= {"n_undefined": "undefined", "n_failed": "failed"}
    table = table.join(rows[list(headings)].rename(columns=headings))
    return _cells(table, _MOST_ROWS) | {"file": "summary.csv"}


def _problem_table(sweep: Sweep, problems: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for (state, metric, reason), own in problems.groupby(["state", "metric", "reason"], sort=False):
        jobs = own["job"].unique()
        where = job_name(sweep, jobs[0]) if len(jobs) == 1 else f"{len(jobs)} jobs"
        rows.append(
            (state, f"{metric}: {reason}" if metric else reason, int(own["fits"].sum()), where)
        )
    return pd.DataFrame(rows, columns=["kind", "reason", "fits", "in"])


def _setting_text(value: Any) -> str:
    """Components that another holds go by their names. config.yaml has their settings."""
    if isinstance(value, dict) and COMPONENT in value:
        return str(value[COMPONENT])
    if isinstance(value, dict) and all(
        isinstance(v, dict) and COMPONENT in v for v in value.values()
    ):
        return f"[{', '.join(value)}]"
    return tables.label(value)


def _design(sweep: Sweep) -> pd.DataFrame:
    """Each component that was used, with every value that each of its settings took."""
    used: dict[tuple[str, str], dict[str, dict[str, None]]] = {}
    for kind in KINDS:
        for job in sweep.jobs:
            own = job.config["model"][OWN_STEPS] if kind == "preprocessor" else {}
            for _, node in [*nodes_in(job.config[kind], kind), *nodes_in(own, kind)]:
                settings = used.setdefault((kind, node[COMPONENT]), {})
                for field, value in node.items():
                    if (
                        field not in (COMPONENT, OWN_STEPS)
                        and value not in (None, [], {})
                        and not job.is_private(f"{kind}.{field}")
                    ):
                        settings.setdefault(field, {})[_setting_text(value)] = None
    rows = [
        (
            kind,
            name,
            "; ".join(f"{field} = {', '.join(values)}" for field, values in settings.items()),
        )
        for (kind, name), settings in used.items()
        if name != "none"
    ]
    return pd.DataFrame(rows, columns=["kind", "component", "settings"])
