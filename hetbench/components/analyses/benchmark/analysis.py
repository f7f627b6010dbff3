from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from hetbench.components.analyses.benchmark.comparisons import (
    by_cohort,
    cohort_ranks,
    differences,
    sign_of,
)
from hetbench.components.analyses.benchmark.figures import critical_difference_plot, score_plot
from hetbench.components.analyses.benchmark.scores import FAILED, cohort_scores, cohorts_and_methods
from hetbench.components.analyses.contests import MOST_FAILED
from hetbench.components.analyses.shared import check_metric
from hetbench.core.component import component
from hetbench.core.contracts import Analysis
from hetbench.core.errors import UserError, counted, some
from hetbench.core.inference.ranks import Ranking, rank_methods
from hetbench.core.sweep import Finding, Manifest, Sweep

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
        ranks = cohort_ranks(scores, metric, sign_of(metrics[metric]))
        if scores["method"].nunique() > 1:
            yield _rank_finding(scores, ranks, metric)
            gaps = differences(scores, metrics)
            yield Finding(
                "benchmark_differences",
                "Differences over cohorts",
                "Second minus first, in the cohorts where both have a score. The 95% interval is "
                "for the mean over cohorts like these. `better` names a method only if Holm's "
                "correction for the whole table allows it.",
                gaps,
                headline=list(_clear_differences(gaps)),
            )
        places = ranks.reset_index().melt("cohort", value_name="rank")
        yield Finding(
            "benchmark_scores",
            "Scores in each cohort",
            f"Means over the held-out patients. A method has `failed` in a cohort if more than "
            f"{MOST_FAILED:.0%} of its fits did. The seconds are a fit's median, with its "
            "preprocessing.",
            scores.merge(places, "left", ["cohort", "method"]),
            score_plot(by_cohort(scores, metric), metrics[metric].title),
        )


def _rank_finding(scores: "DataFrame", ranks: "DataFrame", metric: str) -> Finding:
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
    headline, figure = list(_exceptions(failures, ranks, metric)), None
    if len(ranks):
        ranking = rank_methods(ranks.to_numpy())
        headline.insert(0, _conclusion(ranking, list(ranks.columns), len(ranks), metric))
        figure = critical_difference_plot(ranking, list(ranks.columns))
        table["critical_difference"] = ranking.critical_difference
    return Finding(
        "benchmark_ranks",
        f"Mean ranks by {metric}",
        "A bar joins methods whose mean ranks lie within the critical difference, which luck "
        "alone exceeds in at most 5% of benchmarks. The seconds are the median over cohorts.",
        table.sort_values("mean_rank", kind="stable").reset_index(),
        figure,
        headline=headline,
        display="first",
    )


def _conclusion(ranking: Ranking, methods: list[str], cohorts: int, metric: str) -> str:
    order = np.argsort(ranking.mean_ranks, kind="stable")
    listed = some(f"{methods[k]} {ranking.mean_ranks[k]:.2f}" for k in order)
    text = f"Mean ranks by {metric} over {counted(cohorts, 'cohort')}, where 1 is best: {listed}."
    if behind := [methods[k] for k in order if ranking.differ(order[0], k)]:
        return f"{text} {methods[order[0]]} ranks ahead of {some(behind)} by more than luck."
    return f"{text} Luck alone could give such ranks (p = {ranking.p:.2g})."


def _clear_differences(gaps: "DataFrame") -> Iterator[str]:
    clear = gaps[gaps["better"] != ""]
    worse = clear["first"].where(clear["better"] == clear["second"], clear["second"])
    for (metric, better), others in worse.groupby([clear["metric"], clear["better"]], sort=False):
        yield f"By mean {metric} where both have a score, {better} is better than {some(others)}."


def _exceptions(failures: "DataFrame", ranks: "DataFrame", metric: str) -> Iterator[str]:
    for method, failed in failures.items():
        if failed.any():
            yield f"{method} failed in {some(failures.index[failed])}. A failure ranks last."
    if unranked := [cohort for cohort in failures.index if cohort not in ranks.index]:
        yield f"Not ranked, since some method does not apply or has no {metric}: {some(unranked)}."
