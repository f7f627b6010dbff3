from collections.abc import Iterator
from itertools import combinations

import numpy as np

from hetbench.components.analyses.jobs import besides_validation
from hetbench.components.analyses.naming import method_words, metric_words
from hetbench.components.analyses.scores import at_horizon
from hetbench.core.component import NonNegative, component
from hetbench.core.contracts import Analysis
from hetbench.core.sweep import Finding, Sweep
from hetbench.numerics.multiple_testing import holm


@component("analysis", "variance_tests")
class VarianceTests(Analysis):
    """Bartlett's test that validations are equally variable, and pairwise F tests.

    metric: the one that is compared.
    time: where a curve is read; by default at its last time.
    estimators: those compared; by default all but `external` and `apparent`.
    """

    metric: str = "dynamic_auc"
    time: NonNegative | None = None
    estimators: tuple[str, ...] = ()

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        import pandas as pd
        from scipy import stats

        rows = at_horizon(sweep.table(metric=self.metric), self.time).dropna(subset="value")
        wanted = self.estimators or set(rows["estimator"]) - {"external", "apparent"}
        rows = rows[rows["estimator"].isin(wanted)]
        keys, overall, pairwise = [*besides_validation(sweep), "train"], [], []
        for values, cell in rows.groupby(keys, dropna=False, sort=False):
            setting = dict(zip(keys, values, strict=True))
            methods = cell["value"].groupby(np.array(method_words(cell, sweep.words)), sort=False)
            samples = {name: own.to_numpy() for name, own in methods if own.std() > 1e-12}
            if len(samples) < 2:
                continue
            statistic, p = stats.bartlett(*samples.values())
            overall.append(setting | {"methods": len(samples), "statistic": statistic, "p": p})
            pairs = list(combinations(samples, 2))
            ratios = np.array([samples[a].var(ddof=1) / samples[b].var(ddof=1) for a, b in pairs])
            freedom = np.array([(len(samples[a]) - 1, len(samples[b]) - 1) for a, b in pairs]).T
            p = 2 * np.minimum(stats.f.cdf(ratios, *freedom), stats.f.sf(ratios, *freedom))
            pairwise += [
                setting | {"first": a, "second": b, "variance_ratio": r, "p": q, "p_holm": h}
                for (a, b), r, q, h in zip(pairs, ratios, p, holm(p), strict=True)
            ]
        if overall:
            caveat = (
                "These tests treat the methods as independent, though they share each replicate's "
                "data, and they assume normal estimates."
            )
            if sweep.jobs[0].observed:
                caveat += " On one cohort they compare only the luck of the splits."
            title = f"Equality of variances of the {metric_words(sweep, self.metric, self.time)}"
            yield Finding("bartlett", f"{title}: Bartlett's test", caveat, pd.DataFrame(overall))
            text = "Two-sided, and adjusted by Holm's method within each setting."
            yield Finding(
                "variance_pairs", f"{title}: pairwise F tests", text, pd.DataFrame(pairwise)
            )
