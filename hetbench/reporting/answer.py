"""The answer of a sweep whose analyses give none: which arm is best, if the data can tell."""

import math
from collections import Counter
from collections.abc import Iterator

import pandas as pd

from hetbench.core.errors import counted, some
from hetbench.core.inference.intervals import margin
from hetbench.core.sweep import Finding, Sweep
from hetbench.core.words import capitalized, listed
from hetbench.reporting.contests import Contest, contests, main_rows
from hetbench.reporting.gaps import Arm
from hetbench.reporting.tables import at_precision, number

LEADERS = "leaders"
_MOST_TOLD_SINGLY = 4


def main_metric(sweep: Sweep) -> str | None:
    """The `objective`, or else the first metric with scores, preferably one with a direction."""
    summary, metrics = sweep.summary, sweep.manifest.metrics
    scored = [name for name in metrics if summary.loc[summary["metric"] == name, "n"].any()]
    if sweep.config.get("objective") in scored:
        return str(sweep.config["objective"])
    return min(scored, key=lambda name: metrics[name].direction is None, default=None)


def general_answer(sweep: Sweep) -> Iterator[Finding]:
    if (metric := main_metric(sweep)) is None:
        nothing = "There is no result: no fit gave a defined score. The reasons are listed below."
        yield Finding(LEADERS, "", headline=[nothing])
        return
    rows = main_rows(sweep, metric)
    telling = _Telling(sweep, metric, rows["time"].iloc[0])
    held = contests(sweep, rows)
    has_rivals = any(contest.gaps for contest in held)
    if (has_rivals and not telling.info.direction) or (
        not has_rivals and len(held) > _MOST_TOLD_SINGLY
    ):
        headline = [telling.span(held)]
    elif len(held) > _MOST_TOLD_SINGLY:
        headline = telling.tally(held)
    else:
        headline = [telling.paragraph(contest) for contest in held]
    if rows[["n_undefined", "n_failed"]].any(axis=None):
        headline.append("Some fits failed or gave no score, and these means leave them out.")
    text = (
        f"By {telling.measure}. The lead is over the closest rival. It is clear if the leader "
        "beats every other at the 5% level, after Holm's correction for the settings."
    )
    table = pd.DataFrame(map(telling.row, held))
    title = "The leader in each setting"
    yield Finding(LEADERS, title, text, table, headline=headline, display="folded")


class _Telling:
    """Puts contests into sentences."""

    def __init__(self, sweep: Sweep, metric: str, time: float) -> None:
        self.sweep, self.words, self.info = sweep, sweep.words, sweep.manifest.metrics[metric]
        self.measure = self.words.metric(metric, time)
        self.extreme = "lowest" if self.info.direction == "lower" else "highest"

    def paragraph(self, contest: Contest) -> str:
        setting = self._setting(contest)
        text = self._result(contest) if contest.gaps else self._lone(contest.leader)
        return f"{capitalized(setting)}: {text}" if setting else capitalized(text)

    def tally(self, held: list[Contest]) -> list[str]:
        clear = [contest for contest in held if contest.is_clear]
        if not clear:
            name, count = Counter(self._name(own.leader) for own in held).most_common(1)[0]
            return [
                f"In none of the {len(held)} settings can the data tell which has the "
                f"{self.extreme} {self.measure}, allowing for their number. {capitalized(name)} is "
                f"ahead most often, in {count}, which may be luck."
            ]
        wins = Counter(self._name(contest.leader) for contest in clear).most_common()
        text = (
            f"In {len(clear)} of {len(held)} settings, one clearly has the {self.extreme} "
            f"{self.measure}: {some((f'{name} in {count}' for name, count in wins), 5)}."
        )
        if len(clear) < len(held):
            text += f" In the other {len(held) - len(clear)}, the data cannot tell."
        widest = max(clear, key=lambda contest: contest.lead.size)
        return [text, f"The widest lead ({self._setting(widest)}): {self._result(widest)}"]

    def span(self, held: list[Contest]) -> str:
        """Where nothing can be called best."""
        ends = [
            (arm.mean, self.words.arm(arm.labels | contest.setting))
            for contest in held
            for arm in [contest.leader, *(gap.rival for gap in contest.gaps)]
        ]
        (low, first), (high, last) = min(ends), max(ends)
        return (
            f"{capitalized(self.measure)}: from {number(low)} ({first}) to {number(high)} "
            f"({last}). The overview has every estimate, with its uncertainty."
        )

    def row(self, contest: Contest) -> dict[str, object]:
        row = contest.setting | {"leader": self._name(contest.leader), "mean": contest.leader.mean}
        if contest.gaps:
            lead = contest.lead
            row |= {"rival": self._name(lead.rival), "lead": lead.size}
            row |= {"low": lead.low, "high": lead.high, "clear": contest.is_clear}
        return row

    def _lone(self, arm: Arm) -> str:
        low, high = arm.low, arm.high
        if not self.sweep.jobs[0].observed:
            reach = margin(arm.mcse, arm.replicates - 1)
            low, high = self.info.within(arm.mean - reach), self.info.within(arm.mean + reach)
        name = self._name(arm) or self.words.job(self.sweep.jobs[arm.job], [])
        mean, interval = _with_interval(arm.mean, low, high)
        if interval:
            return f"with {name}, the {self.measure} is {mean} ({interval})."
        return f"with {name}, the {self.measure} is {mean}. {self._no_interval()}"

    def _result(self, contest: Contest) -> str:
        leader, lead = contest.leader, contest.lead
        first, second = self._name(leader), self._name(lead.rival)
        size, interval = _with_interval(lead.size, lead.low, lead.high)
        width = min(lead.high - lead.low, abs(leader.mean))
        own, other = at_precision([leader.mean, lead.rival.mean], width)
        difference = f"a difference of {size}" + (f" ({interval})" if interval else "")
        if math.isclose(leader.mean, lead.rival.mean):
            return f"{first} and {second} have the same {self.measure}, {own}."
        if contest.is_clear:
            rival = f"{second}, which comes next" if len(contest.gaps) > 1 else second
            return (
                f"{first} has the {self.extreme} {self.measure}, {own}, against {other} for "
                f"{rival}. That is {difference}, and more than chance explains."
            )
        text = (
            f"the data cannot tell which has the {self.extreme} {self.measure}. It is {own} for "
            f"{first} and {other} for {second}, {difference}."
        )
        if not interval:
            return f"{text} {self._no_interval()}"
        if lead.low > 0:
            text += " Given the number of comparisons, that could be chance."
        if behind := contest.clearly_behind:
            names = [f"{self._name(gap.rival)} ({number(gap.rival.mean)})" for gap in behind]
            told = listed(names) if len(names) <= 3 else counted(len(names), "other")
            text += f" {capitalized(first)} is clearly apart from {told}."
        return text

    def _no_interval(self) -> str:
        if self.sweep.jobs[0].observed:
            return "There is no interval, so this could be far off in other patients."
        return "The replicates are too few or too alike to give an interval."

    def _setting(self, contest: Contest) -> str:
        return self.words.arm(contest.setting).replace(": ", " = ")  # since a colon follows

    def _name(self, arm: Arm) -> str:
        name = self.words.arm(arm.labels)
        return name.replace("trained on", "training on", 1) if [*arm.labels] == ["train"] else name


def _with_interval(estimate: float, low: float, high: float) -> tuple[str, str]:
    if math.isnan(low) or low == high:
        return number(estimate), ""
    estimate_text, low_text, high_text = at_precision([estimate, low, high], high - low)
    return estimate_text, f"95% interval {low_text} to {high_text}"
