from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from hetbench.components.analyses.benchmark.comparisons import (
    by_cohort,
    cohort_ranks,
    differences,
)
from hetbench.components.analyses.benchmark.figures import critical_difference_plot, score_plot
from hetbench.components.analyses.benchmark.scores import FAILED, cohort_scores, cohorts_and_methods
from hetbench.components.analyses.scores import check_metric
from hetbench.components.analyses.verdicts import MOST_FAILED
from hetbench.components.analyses.wording import CANNOT_TELL, figures
from hetbench.core.component import component
from hetbench.core.contracts import Analysis
from hetbench.core.errors import UserError, counted, some
from hetbench.core.inference.claims import Claim
from hetbench.core.inference.ranks import Ranking, rank_methods
from hetbench.core.sweep import Finding, Manifest, Sweep
from hetbench.core.words import Words

if TYPE_CHECKING:
    from pandas import DataFrame


@component("analysis", "benchmark")
class Benchmark(Analysis):
    """Scores, ranks, differences and times of methods over several cohorts, which are the units.

    metric: by which the methods are ranked; by default the first that has a direction.
    """

    metric: str | None = None

    def check(self, manifest: Manifest) -> None:
        cohorts_and_methods(manifest.jobs)
        if self.metric is not None:
            check_metric(self.metric, manifest)
        if not any(info.direction for info in manifest.metrics.values()):
            raise UserError("A benchmark needs a score to rank by. Try metric=concordance.")

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        metrics = {name: info for name, info in sweep.manifest.metrics.items() if info.direction}
        metric, scores = self.metric or next(iter(metrics)), cohort_scores(sweep)
        ranks = cohort_ranks(scores, metric, metrics[metric].sign)
        name = partial(sweep.words.value, "model")
        if scores["method"].nunique() > 1:
            yield _rank_finding(scores, ranks, sweep.words.metric(metric), name)
            gaps = differences(scores, metrics)
            yield Finding(
                "benchmark_differences",
                "Differences over cohorts",
                "Second minus first, in the cohorts where both have a score. The 95% interval is "
                "for the mean over cohorts like these. A method is called better only if Holm's "
                "correction for the whole table allows it.",
                gaps,
                headline=list(_clear_differences(gaps, sweep.words)),
                shown=_in_words(gaps, name),
            )
        places = ranks.reset_index().melt("cohort", value_name="rank")
        table = scores.merge(places, "left", ["cohort", "method"])
        yield Finding(
            "benchmark_scores",
            "Scores in each cohort",
            f"Means over the held-out patients. A method has failed in a cohort if more than "
            f"{MOST_FAILED:.0%} of its fits did. The table also has a fit's median seconds, with "
            "its preprocessing.",
            table,
            score_plot(by_cohort(scores, metric).rename(columns=name), metrics[metric].title),
            shown=_in_words(table, name),
        )


def _in_words(table: "DataFrame", name: Callable[[str], str]) -> "DataFrame":
    of_methods = [key for key in ("method", "first", "second", "better") if key in table]
    return table.assign(**{key: table[key].map(name) for key in of_methods})


def _rank_finding(
    scores: "DataFrame", ranks: "DataFrame", metric: str, name: Callable[[str], str]
) -> Finding:
    """`metric` is in words, and `name` puts a method into words."""
    import pandas as pd

    failures = by_cohort(scores, "state") == FAILED
    table = pd.DataFrame(
        {
            "mean_rank": ranks.mean(),
            "cohorts_ranked": len(ranks),
            "cohorts_failed": failures.sum(),
            "seconds_per_fit": by_cohort(scores, "seconds_per_fit").median(),
        }
    )
    headline, figure = list(_exceptions(failures.rename(columns=name), ranks, metric)), None
    methods = list(map(name, ranks.columns))
    if len(ranks):
        ranking = rank_methods(ranks.to_numpy())
        headline.insert(0, _conclusion(ranking, methods, len(ranks), metric))
        figure = critical_difference_plot(ranking, methods)
        table["critical_difference"] = ranking.critical_difference
    table = table.sort_values("mean_rank", kind="stable").reset_index()
    shown = table.rename(columns={"seconds_per_fit": "median seconds per fit"})
    return Finding(
        "benchmark_ranks",
        f"Mean ranks by {metric}",
        "A bar joins methods whose mean ranks lie within the critical difference, which luck "
        "alone exceeds in at most 5% of benchmarks.",
        table,
        figure,
        headline=headline,
        display="first",
        shown=_in_words(shown, name),
    )


def _conclusion(ranking: Ranking, methods: list[str], cohorts: int, metric: str) -> str:
    order = np.argsort(ranking.mean_ranks, kind="stable")
    ranks = some(f"{methods[k]} {ranking.mean_ranks[k]:.2f}" for k in order)
    verdict = f"{CANNOT_TELL}. Luck alone could give such ranks (p = {ranking.p:.2g})."
    if behind := [methods[k] for k in order if ranking.differ(order[0], k)]:
        verdict = f"By more than luck, {methods[order[0]]} ranks ahead of {some(behind)}."
    return (
        f"Which method is best? {verdict} The mean ranks by {metric} over "
        f"{counted(cohorts, 'cohort')}, where 1 is best, are: {ranks}."
    )


def _clear_differences(gaps: "DataFrame", words: Words) -> Iterator[str]:
    clear = gaps[gaps["better"] != ""]
    for (metric, better), rows in clear.groupby(["metric", "better"], sort=False):
        leads = []
        for row in rows.itertuples():
            gap = Claim(row.difference, row.low, row.high)
            worse = row.first if better == row.second else row.second
            size = figures(gap if gap.estimate > 0 else gap.negated())
            leads.append(f"{words.value('model', worse)} by {size}")
        yield (
            f"By mean {words.metric(metric)} where both have a score, "
            f"{words.value('model', better)} is better than {some(leads, 3)}."
        )


def _exceptions(failures: "DataFrame", ranks: "DataFrame", metric: str) -> Iterator[str]:
    for method, failed in failures.items():
        if failed.any():
            yield f"A failure ranks last, and {method} failed in {some(failures.index[failed])}."
    if unranked := [cohort for cohort in failures.index if cohort not in ranks.index]:
        yield f"Not ranked: {some(unranked)}, where some method does not apply or has no {metric}."
