from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from hetbench.components.analyses.contrasts.answers import Asked, answered
from hetbench.components.analyses.contrasts.comparison import Comparison
from hetbench.components.analyses.contrasts.grid import JOB, Grid
from hetbench.components.analyses.naming import metric_words, option_keys
from hetbench.components.analyses.scores import at_horizon, leading_metric
from hetbench.core.component import component
from hetbench.core.contracts import Analysis
from hetbench.core.errors import SettingError, suggest
from hetbench.core.inference.estimates import by_replicate, read_estimates
from hetbench.core.inference.means import ARM
from hetbench.core.inference.scales import Scale
from hetbench.core.sweep import Finding, Sweep

if TYPE_CHECKING:
    from pandas import Series


@dataclass(frozen=True)
class Question:
    ask: str
    compare: str
    metric: str | None = None
    time: float | None = None
    against: float | None = None
    each: list[str] = field(default_factory=list)
    only: dict[str, Any] = field(default_factory=dict)
    prefer: dict[str, Any] = field(default_factory=dict)


@component("analysis", "contrasts")
class Contrasts(Analysis):
    """Answers declared questions: which option is best, or which depart from a value.

    The options are paired by replicate, and averaged over the other swept settings. Settings that
    reverse the order are named. A question is left out if the sweep lacks what it asks about.

    questions: by name. Each has its text in `ask`, and in `compare` a swept key, `train`, `test`
        or `estimator`. It may have a `metric` and its `time`; a value to test `against`; keys
        of which `each` value gets its own answer; the values to which it `only` applies; and
        values to `prefer` if the sweep has them.
    """

    questions: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        known = {declared.name for declared in fields(Question)}
        for name, question in self.questions.items():
            key = f"questions.{name}"
            if not isinstance(question, dict) or not {"ask", "compare"} <= question.keys():
                raise SettingError(key, question, "a question needs `ask` and `compare`.")
            for part in question.keys() - known:
                raise SettingError(key, part, f"there is no such part. {suggest(part, known)}")
            for part, kind in (("each", list), ("only", dict), ("prefer", dict)):
                if not isinstance(question.get(part, kind()), kind):
                    example = "[model]" if kind is list else "{model: lasso}"
                    raise SettingError(f"{key}.{part}", question[part], f"write it like {example}.")

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        questions = [Question(**question) for question in self.questions.values()]
        # Two questions can come to the same on a smaller grid.
        distinct: dict[str, Asked] = {}
        read = cache(partial(_whole_grid, sweep))
        for own in (own for question in questions for own in _asked(sweep, question, read)):
            cells = own.comparison.grid.cells[[JOB, *ARM]].to_numpy().tolist()
            about = own.comparison.compared, own.comparison.quantity, own.comparison.reference
            distinct.setdefault(repr((about, cells)), own)
        if asked := list(distinct.values()):
            yield answered("contrasts", "The options compared", asked)


def _asked(
    sweep: Sweep, question: Question, read: Callable[[str, Any], Grid | None]
) -> Iterator[Asked]:
    metric = question.metric or leading_metric(sweep)
    info = sweep.manifest.metrics.get(metric)
    if info is None or (info.direction is None and question.against is None):
        return
    whole = read(metric, question.time)
    if whole is None or (grid := _selected(sweep, question, whole)).cells.empty:
        return
    compared = option_keys(grid.varying, question.compare)
    if not compared and question.against is None:
        return
    quantity = metric_words(sweep, metric, question.time)
    # A real cohort's halves differ by seed, and a mean over them would seem too precise.
    each = [*question.each, "seed"] if sweep.jobs[0].observed else question.each
    fixed = {
        key: grid.cells[key].iloc[0]
        for key in [*question.only, *question.prefer]
        if key in grid.cells and key not in grid.varying
    }
    scope = f"These figures are for: {sweep.words.arm(fixed)}." if fixed else ""
    for labels, part in grid.split([key for key in each if key not in compared]):
        comparison = Comparison(
            part, compared or [question.compare], quantity, sweep.words, info.sign, Scale.of(info),
            question.against,
        )  # fmt: skip
        yield Asked(question.ask, comparison, labels, scope)


def _whole_grid(sweep: Sweep, metric: str, time: float | None) -> Grid | None:
    def reshape(rows: Any) -> Any:
        return by_replicate(at_horizon(rows[rows["metric"] == metric], time), ARM)

    by_job = read_estimates(sweep, "replicates", reshape)
    return Grid.of(sweep, by_job) if by_job else None


def _selected(sweep: Sweep, question: Question, grid: Grid) -> Grid:
    if question.compare not in grid.cells:  # one value, which a test `against` can still name
        values = [sweep.jobs[job].setting(question.compare) for job in grid.cells[JOB]]
        grid = Grid(grid.cells.assign(**{question.compare: values}), grid.estimates)
    for key, wanted in question.only.items():
        grid = grid.where(_matches(sweep, grid, key, wanted))
    for key, wanted in question.prefer.items():
        if (matches := _matches(sweep, grid, key, wanted)).any():
            grid = grid.where(matches)
    return grid


def _matches(sweep: Sweep, grid: Grid, key: str, wanted: Any) -> "Series":
    cells = grid.cells
    values = cells[key] if key in cells else cells[JOB].map(lambda j: sweep.jobs[j].setting(key))
    return values.isin(wanted if isinstance(wanted, list) else [wanted])
