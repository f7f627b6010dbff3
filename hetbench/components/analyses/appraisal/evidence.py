"""What the answers about a model rest on, whether it was refitted or frozen."""

from typing import Literal, NamedTuple

from hetbench.core.inference.claims import Claim

# A calibration slope or a ratio of risks in this range is close enough to 1.
CLOSE = (0.8, 1.25)
# The same for a continuous outcome's mean error, in standard deviations of the outcome.
CLOSE_IN_SD = 0.2


class Yardstick(NamedTuple):
    """The metric in words. `sign` is 1 if more is better, and `chance` is a blind guess's score."""

    name: str
    sign: int
    chance: float | None = None
    meaning: str = ""


class Contender(NamedTuple):
    """A model's score, the clinical model's in the same patients, and the first less the second."""

    name: str
    job: int
    score: Claim
    clinical: Claim | None = None
    lead: Claim | None = None


class Gauge(NamedTuple):
    """A measure of calibration. Its claim's reference is the ideal, and `close` is near enough."""

    claim: Claim
    close: tuple[float, float] = CLOSE

    @property
    def is_close(self) -> bool:
        return self.close[0] <= self.claim.low and self.claim.high <= self.close[1]

    def fault(self, among: int) -> int:
        """The side on which it is clearly off, and by an amount that matters; else 0."""
        return (
            0 if self.close[0] <= self.claim.estimate <= self.close[1] else self.claim.side(among)
        )


class Calibration(NamedTuple):
    """`level` is observed over predicted risk or, for a continuous outcome, the mean of observed
    less predicted. `when` is the risk's horizon, such as ` by 5 years`.

    `tested_in` says what the level is worth. A refitted model matches the mean of its own cohort by
    construction, and over studies that are left out in turn, its errors cancel.
    """

    slope: Gauge
    level: Gauge
    by_study: dict[str, Gauge]  # the level, if there are several studies
    continuous: bool
    when: str = ""
    tested_in: Literal["new_patients", "left_out_studies", "own_cohort"] = "new_patients"

    @property
    def level_is_shown_close(self) -> bool:
        if self.tested_in == "left_out_studies":
            return bool(self.by_study) and all(own.is_close for own in self.by_study.values())
        return self.tested_in == "new_patients" and self.level.is_close

    def comparisons(self, models: int) -> int:
        return models * (2 + len(self.by_study))

    def is_off(self, models: int) -> bool:
        gauges = (self.slope, self.level, *self.by_study.values())
        return any(gauge.fault(self.comparisons(models)) for gauge in gauges)


def ranking_yardstick(name: str, outcome: str) -> Yardstick:
    """For a concordance, and this kind of outcome."""
    who = {
        "binary": "a case gets a higher score than a control",
        "continuous": "the higher of two outcomes gets the higher score",
    }.get(outcome, "the patient with the earlier of two events gets the higher risk")
    meaning = f"This is the chance that {who}: 0.5 is a coin toss, and 1 is perfect."
    return Yardstick(name, 1, 0.5, meaning)
