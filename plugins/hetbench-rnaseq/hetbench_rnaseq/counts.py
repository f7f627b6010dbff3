from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from numpy import ndarray
from numpy.random import Generator as Rng

from hetbench.api import (
    Cohort,
    Count,
    Draw,
    NonNegative,
    Outcome,
    Positive,
    SettingError,
    Share,
    Streams,
    Truth,
    component,
    numbered,
)


@dataclass(frozen=True, eq=False)
class _Genes:
    names: ndarray
    log_abundance: ndarray
    effects: ndarray


@component("generator", "negative_binomial")
class NegativeBinomial:
    """RNA-seq counts with batch effects, unequal depths, and a few genes that crowd out the rest.

    A hidden state drives the informative genes and the outcome. The external cohort has new
    batches.

    signal: the change in an informative gene's log abundance per standard deviation of the state.
    dispersion: the squared biological coefficient of variation.
    batch_sd: of each gene's log shift in each batch.
    depth: the median number of reads; `depth_sd` is the spread of its log.
    crowding_sd: of the log factor by which the most abundant 2% of genes vary together.
    """

    n: Count = 120
    features: Count = 1000
    informative: Count = 40
    signal: NonNegative = 0.2
    outcome: Literal["survival", "binary"] = "survival"
    dispersion: Positive = 0.15
    batches: Count = 4
    batch_sd: NonNegative = 0.2
    depth: Positive = 1e6
    depth_sd: NonNegative = 0.5
    crowding_sd: NonNegative = 1.5
    censoring: Share = 0.3

    def __post_init__(self) -> None:
        if self.informative > self.features:
            raise SettingError(
                "informative",
                self.informative,
                f"there are only {self.features} features. Lower it.",
            )

    def setup(self, data: None, rng: Rng) -> _Genes:
        effects = np.zeros(self.features)
        effects[: self.informative] = self.signal
        return _Genes(numbered("gene", self.features), rng.normal(0, 1.5, self.features), effects)

    def draw(self, setup: _Genes, streams: Streams) -> Draw:
        cohort = partial(self._cohort, setup, streams)
        return Draw({"training": cohort("training")}, {"external": [partial(cohort, "external")]})

    def _cohort(self, genes: _Genes, streams: Streams, name: str) -> Cohort:
        rng = streams(name)
        state, batch = rng.standard_normal(self.n), np.arange(self.n) % self.batches
        crowding = genes.log_abundance > np.quantile(genes.log_abundance, 0.98)
        logs = (
            genes.log_abundance
            + np.outer(state, genes.effects)
            + np.outer(rng.normal(0, self.crowding_sd, self.n), crowding)
        )
        shares = np.exp(logs + rng.normal(0, self.batch_sd, (self.batches, self.features))[batch])
        means = (
            shares
            / shares.sum(axis=1, keepdims=True)
            * self.depth
            * rng.lognormal(0, self.depth_sd, (self.n, 1))
        )
        counts = rng.poisson(means * rng.gamma(1 / self.dispersion, self.dispersion, means.shape))
        time = rng.standard_exponential(self.n) / np.exp(state)
        end = rng.standard_exponential(self.n) * (1 - self.censoring) / max(self.censoring, 1e-12)
        outcome = Outcome("survival", np.minimum(time, end), time < end, horizon=1.0)
        if self.outcome == "binary":
            outcome = Outcome.binary(1.5 * state > rng.logistic(size=self.n))
        truth = Truth(frozenset(genes.names[genes.effects != 0].tolist()))
        return Cohort(
            counts,
            genes.names,
            numbered("sample", self.n),
            outcome,
            batch=numbered(name, self.batches)[batch],
            truth=truth,
        )
