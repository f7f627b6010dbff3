"""The scorecard's tables: each pair's verdict, and the verdict against all baselines together."""

from collections.abc import Mapping
from itertools import product
from typing import TYPE_CHECKING, Any

from hetbench.components.analyses.scorecard.pairs import Entry, compare
from hetbench.components.analyses.verdicts import (
    LOSS,
    MOST_FAILED,
    TIE,
    UNTESTED,
    WIN,
    with_verdicts,
)

if TYPE_CHECKING:
    from pandas import DataFrame

FAILED, NOT_SCORED, UNFIT = "failed", "not scored", "does not fit"
_WORST_FIRST = [FAILED, NOT_SCORED, LOSS, UNTESTED, TIE, WIN]
_COLUMNS = [
    "design", "metric", "method", "verdict", "score", "baseline", "baseline_score", "difference",
    "se", "low", "high", "n", "p_adjusted", "failed", "baseline_failed", "seconds_per_fit",
    "baseline_seconds_per_fit", "note",
]  # fmt: skip
_PAIR = ["design", "metric", "method", "baseline"]


def pair_tables(entries: list[Entry], signs: Mapping[str, int]) -> tuple["DataFrame", "DataFrame"]:
    """A row per method, metric and baseline; and the same by condition, without verdicts.

    `signs` has the metrics that count: 1 where higher is better, and -1 where lower is.
    """
    import pandas as pd

    methods = [entry for entry in entries if entry.side == "method"]
    baselines = [entry for entry in entries if entry.side == "baseline"]
    rows, by_condition = [], []
    for method, metric, baseline in product(methods, signs, baselines):
        if baseline.design == method.design and metric in baseline.metrics:
            rows.append(_described(method, baseline, metric))
            if metric in method.metrics:
                overall, conditions = compare(method, baseline, metric)
                rows[-1] |= overall
                by_condition.append(conditions.assign(**{key: rows[-1][key] for key in _PAIR}))
    pairs = pd.DataFrame(rows).reindex(columns=[*_COLUMNS, "mean", "p"])
    pairs = _without_void_verdicts(with_verdicts(pairs.assign(sign=pairs["metric"].map(signs))))
    return _with_differences(pairs)[_COLUMNS], _condition_table(by_condition)


def _described(method: Entry, baseline: Entry, metric: str) -> dict[str, Any]:
    return {
        "design": method.design,
        "metric": metric,
        "method": method.name,
        "baseline": baseline.name,
        "failed": method.failed,
        "baseline_failed": baseline.failed,
        "seconds_per_fit": method.seconds_per_fit,
        "baseline_seconds_per_fit": baseline.seconds_per_fit,
        "n": 0,
        "note": "",
    }


def _without_void_verdicts(pairs: "DataFrame") -> "DataFrame":
    alone = (pairs["verdict"] == UNTESTED) & (pairs["note"] == "")
    pairs.loc[alone, "note"] = "one replicate gives no error"
    unscored = pairs["n"] == 0
    pairs.loc[unscored, ["verdict", "note"]] = NOT_SCORED, "the method gives no such score"
    failing = pairs["failed"] - pairs["baseline_failed"] > MOST_FAILED
    pairs.loc[failing, "verdict"] = FAILED
    pairs.loc[failing, "note"] = [f"{share:.0%} of its fits" for share in pairs["failed"][failing]]
    return pairs


def _with_differences(table: "DataFrame") -> "DataFrame":
    return table.assign(difference=table["mean"], baseline_score=table["score"] - table["mean"])


def _condition_table(parts: list["DataFrame"]) -> "DataFrame":
    import pandas as pd

    columns = [*_PAIR, "condition", "train", "test", "estimator", "score", "baseline_score"]
    columns += ["difference", "se", "low", "high", "n"]
    if not parts:
        return pd.DataFrame(columns=columns)
    return _with_differences(pd.concat(parts, ignore_index=True)).filter(columns)


def against_the_best(
    pairs: "DataFrame", signs: Mapping[str, int], unfit: Mapping[str, str]
) -> "DataFrame":
    """Of each design's and metric's pairs, the one in which the method fares worst."""
    import pandas as pd

    ordered = pairs.assign(
        standing=pairs["verdict"].map(_WORST_FIRST.index),
        lead=pairs["difference"] * pairs["metric"].map(signs),
    ).sort_values(["standing", "lead"], kind="stable")
    rows = ordered.drop_duplicates(["design", "metric", "method"]).sort_index().to_dict("records")
    rows += [{"design": name, "verdict": UNFIT, "note": reason} for name, reason in unfit.items()]
    texts = dict.fromkeys(["metric", "method", "baseline"], "")
    return pd.DataFrame(rows, columns=_COLUMNS).fillna(texts)
