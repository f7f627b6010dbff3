"""Scales without ends, on which an interval cannot leave a metric's range."""

import math
from typing import Any, NamedTuple

import numpy as np

from hetbench.core.sweep import MetricInfo


class Scale(NamedTuple):
    """The logit for a range with two ends, the logarithm for one with a lower end, else none."""

    low: float = -math.inf
    high: float = math.inf

    @classmethod
    def of(cls, metric: MetricInfo) -> "Scale":
        low, high = metric.low, metric.high
        return cls(-math.inf if low is None else low, math.inf if high is None else high)

    def forward(self, value: Any) -> Any:
        if self.low == -math.inf:
            return value
        with np.errstate(divide="ignore", invalid="ignore"):
            above = np.log(value - self.low)
            return above if self.high == math.inf else above - np.log(self.high - value)

    def back(self, value: Any) -> Any:
        from scipy.special import expit

        if self.low == -math.inf:
            return value
        if self.high == math.inf:
            return self.low + np.exp(value)
        return self.low + (self.high - self.low) * expit(value)

    def slope(self, value: Any) -> Any:
        """Of `forward`: what a standard error is multiplied by."""
        if self.low == -math.inf:
            return np.ones_like(value)
        with np.errstate(divide="ignore"):
            return np.reciprocal(value - self.low) + np.reciprocal(self.high - value)
