from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from hetbench.components.analyses.jobs import besides_validation
from hetbench.components.analyses.naming import method_names, metric_words
from hetbench.components.analyses.pilot import lack_of_signal, stated_signal
from hetbench.components.analyses.scores import check_metric, leading_metric
from hetbench.components.analyses.validation_error import FITTED, error_statistics, paired_errors
from hetbench.core.component import NonNegative, component
from hetbench.core.contracts import Analysis
from hetbench.core.errors import UserError
from hetbench.core.inference.intervals import margin
from hetbench.core.inference.means import ON_TRAINING_DATA
from hetbench.core.plotting import REFERENCE_LINE, color, label_rows, panels
from hetbench.core.registry import COMPONENT
from hetbench.core.sweep import Finding, Manifest, Sweep

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame, Series

_METHODS = {
    "holdout": "a single train/test split",
    "kfold": "cross-validation",
    "kfold_tuned_once": "cross-validation after tuning on everyone (a leak)",
    "nested_kfold": "nested cross-validation",
    "leave_one_study_out": "leaving out one center at a time",
    "bootstrap apparent": "scoring the training data",
    "bootstrap original": "the simple bootstrap",
    "bootstrap out_of_bag": "the out-of-bag bootstrap",
    "bootstrap 632": "the .632 bootstrap",
    "bootstrap 632plus": "the .632+ bootstrap",
    "bootstrap optimism_corrected": "the optimism-corrected bootstrap",
}
# A method counts as being as good as the best only if its RMSE is also within this factor.
_CLOSE = 1.2
_ENOUGH_STUDIES = 30
_MOST_PANELS = 4
_TRUTHS = {"same_center": "new patients from the same center", "new_center": "a new center"}
_CAPTION = (
    "Each simulated study is validated in every way, and its model is then tested on many new "
    "patients. A validation's error is its estimate minus that test's score. The dot is the mean "
    "error (the bias) with its 95% interval; the pale bar reaches one standard deviation of the "
    "errors (the spread) either side. The typical error, the root mean square, combines both and "
    "sets the rank. The test's own noise adds a little to every method's. One that leaks or scores "
    "its training data gets no rank: it can come close only by luck, when its optimism offsets "
    "another bias."
)


@component("analysis", "validation_ranking")
class ValidationRanking(Analysis):
    """The validations in order of how close they come to the fitted model's external score.

    A validation that leaks or scores its training data is shown, but never ranked. Nothing is
    ranked on fewer than 30 simulated studies, or for a cohort that cannot be told from noise.

    metric: by default the first of which more is better.
    time: where a curve is read; by default at its last time.
    """

    metric: str | None = None
    time: NonNegative | None = None

    def check(self, manifest: Manifest) -> None:
        if self.metric:
            check_metric(self.metric, manifest)
        simulated = [job for job in manifest.jobs if not job.observed]
        validations = {job.config["validation"][COMPONENT] for job in simulated}
        if "external" not in validations or len(validations) < 2:
            raise UserError(
                "To be ranked, validations must run beside the truth, in a simulation. Include it, "
                "as in validation=external,kfold,holdout."
            )

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        import pandas as pd

        metric, keys = self.metric or leading_metric(sweep), besides_validation(sweep)
        info, tables, lines = sweep.manifest.metrics[metric], {}, []
        name = metric_words(sweep, metric, self.time)
        errors = pd.concat(paired_errors(sweep, self.time), ignore_index=True)
        errors = errors[(errors["metric"] == metric) & (errors["against"] == FITTED)]
        errors = errors.assign(method=method_names(errors))
        if errors["train"].nunique() > 1:
            keys.append("train")
        for (*values, truth), own in errors.groupby([*keys, "external"], sort=False, dropna=False):
            case = dict(zip(keys, values, strict=True))
            title = ", ".join([_TRUTHS.get(truth, truth), *filter(None, [sweep.words.arm(case)])])
            job = int(own["job"].iloc[0])
            table = _errors(own, info.sign)
            if obstacle := lack_of_signal(sweep, job) or _lack_of_candidates(table):
                advice = f"no ranking, since {obstacle}"
            else:
                table = _ranked(table, own)
                advice = _in_words(table, name, own["target"].mean())
                advice = f"{advice} {stated_signal(sweep, job)}".rstrip()
            tables[title] = pd.DataFrame(case | {"truth": truth}, table.index).join(table)
            lines.append(f"For {title}: {advice}")
        cut = len(tables) > _MOST_PANELS
        if tables:
            yield Finding(
                "validation_ranking",
                f"The error of each validation: {name}",
                _CAPTION + (f" The figure has the first {_MOST_PANELS}." if cut else ""),
                pd.concat(tables.values(), ignore_index=True),
                _figure(tables, name),
                headline=lines,
                display="first",
            )


def _errors(errors: "DataFrame", sign: int) -> "DataFrame":
    """Each method's errors, unranked. `sign` is 1 if too high an estimate flatters the model."""
    import pandas as pd

    table = error_statistics(errors, ["method"])
    table["margin"] = margin(table["bias_mcse"], table["n"] - 1)
    biased = table["bias"].abs() > table["margin"]
    leaning = (sign * table["bias"] > 0).map({True: "optimistic", False: "pessimistic"})
    leaks = errors["leak"] | errors["estimator"].isin(ON_TRAINING_DATA)
    table = table.assign(
        rank=pd.Series(pd.NA, table.index, "Int64"),
        description=table["method"].map(lambda name: _METHODS.get(name, name)),
        leaning=leaning.where(biased, "neither"),
        as_good_as_best=False,
        worse_than_best=False,
        leak=table["method"].map(leaks.groupby(errors["method"]).any()),
    )
    columns = ["rank", "method", "description", "rmse", "rmse_mcse", "bias", "bias_mcse", "margin"]
    verdicts = ["leaning", "as_good_as_best", "worse_than_best", "leak"]
    return table[[*columns, "spread", *verdicts, "n"]]


def _candidates(table: "DataFrame") -> "Series":
    return ~table["leak"] & (table["n"] >= _ENOUGH_STUDIES)


def _lack_of_candidates(table: "DataFrame") -> str:
    if table["leak"].all():
        return "each of these validations leaks or scores its training data. Add validation=kfold."
    if not _candidates(table).any():
        studies = table.loc[~table["leak"], "n"].max()
        return (
            f"the simulated studies are too few to tell: it takes {_ENOUGH_STUDIES}, and there "
            f"are {studies}. Add more, as with replicates=100."
        )
    return ""


def _ranked(table: "DataFrame", errors: "DataFrame") -> "DataFrame":
    """The best first, and last those that may not be recommended."""
    rank = table["rmse"].where(_candidates(table)).rank(method="first").astype("Int64")
    table = table.assign(rank=rank).sort_values(["rank", "rmse"], ignore_index=True)
    squares = errors.pivot_table(index="replicate", columns="method", values="error") ** 2
    behind = squares.sub(squares[table["method"][0]], axis=0)
    worse = table["method"].map(behind.mean() > margin(behind.sem(), behind.count() - 1))
    close = table["rmse"] <= _CLOSE * table["rmse"][0]
    return table.assign(as_good_as_best=_candidates(table) & close & ~worse, worse_than_best=worse)


def _in_words(table: "DataFrame", title: str, truth: float) -> str:
    best, rest = table.iloc[0], table.iloc[1:]
    text = (
        f"trust {best['description']} most. Its estimate of the {title}, "
        f"which is truly about {truth:.2f}, is typically off by {best['rmse']:.3f} "
        f"(Monte Carlo error {best['rmse_mcse']:.3f})"
    )
    if best["leaning"] == "neither":
        text += ", with no clear bias."
    else:
        text += f", and {best['leaning']} by {abs(best['bias']):.3f} on average."
    if len(tied := rest[rest["as_good_as_best"]]):
        text += f" About as good: {', '.join(tied['description'])}."
    far = rest["rank"].notna() & rest["worse_than_best"] & (rest["rmse"] > 1.5 * best["rmse"])
    if len(poor := rest[far | rest["leak"]]):
        text += f" Avoid {', '.join(map(_with_fault, poor.itertuples()))}."
    if len(rare := rest[rest["rank"].isna() & ~rest["leak"]]):
        text += f" Too few studies gave an estimate to judge {', '.join(rare['description'])}."
    return text


def _with_fault(row: Any) -> str:
    if abs(row.bias) > row.spread:
        return f"{row.description} ({row.leaning} by {abs(row.bias):.2f})"
    if row.leak:
        return row.description
    return f"{row.description} (erratic, off by {row.rmse:.2f})"


def _figure(tables: dict[str, "DataFrame"], title: str) -> "Figure":
    tables = dict(list(tables.items())[:_MOST_PANELS])
    height = 0.7 + 0.24 * max(map(len, tables.values()))
    figure, axes = panels(len(tables), columns=1, height=height, width=8.5, sharex=True)
    for ax, (name, table) in zip(axes, tables.items(), strict=True):
        y, bias = table.index, table["bias"]
        shades = [
            "#888888" if row.leak else color(2 if row.as_good_as_best else 0)
            for row in table.itertuples()
        ]
        ax.hlines(y, bias - table["spread"], bias + table["spread"], shades, lw=7, alpha=0.2)
        ax.hlines(y, bias - table["margin"], bias + table["margin"], shades)
        ax.scatter(bias, y, 18, shades, zorder=3)
        ax.axvline(0, **REFERENCE_LINE)
        label_rows(ax, table["description"])
        ax.secondary_yaxis("right").set_yticks(y, [f"off by {r:.3f}" for r in table["rmse"]])
        key = "the best in green" if table["rank"].notna().any() else "not ranked"
        ax.set_title(f"For {name}; {key}; leaks in gray")
    axes[-1].set_xlabel(f"Estimate minus truth: {title}")
    return figure
