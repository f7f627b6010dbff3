from dataclasses import replace

import numpy as np
from numpy import ndarray

from hetbench.components.metrics.concordance import Concordance
from hetbench.components.models.block_net import BlockFit
from hetbench.core.cohort import Cohort
from hetbench.core.component import component
from hetbench.core.contracts import Recorder
from hetbench.core.errors import Inapplicable, Undefined
from hetbench.core.prediction import Prediction

# What a block is added to
COVARIATES, ALL_ELSE = "clinical", "all else"


@component("metric", "block_gains")
class BlockGains(Recorder):
    """Keeps the held-out concordance that each block adds to a fit of `block_net`.

    The model is tuned and fitted anew without the block, so others can stand in for it.
    """

    roles = {"held_out", "across", "external"}
    in_halves = True

    def check(self, cohort: Cohort) -> None:
        if not cohort.blocks:
            raise Inapplicable("needs blocks of features. Name them with data.blocks={NAME:FILE}.")

    def record(self, prediction: Prediction) -> dict[str, ndarray]:
        """`unused` is 1 where the block changed nothing. Other models' fits give no rows."""
        blocks, bases, values, unused = [], [], [], []
        every = tuple(prediction.fit.penalties) if isinstance(prediction.fit, BlockFit) else ()
        for block in every:
            others = tuple(other for other in every if other != block)
            for base, pair in {COVARIATES: ((block,), ()), ALL_ELSE: (every, others)}.items():
                with_it, without = (_scored_by(own, prediction) for own in pair)
                blocks.append(block)
                bases.append(base)
                values.append(_concordance(with_it) - _concordance(without))
                unused.append(np.array_equal(with_it.score, without.score))
        return {
            "block": np.array(blocks, dtype=str),
            "added_to": np.array(bases, dtype=str),
            "value": np.array(values, dtype=float),
            "unused": np.array(unused, dtype=float),
        }


def _scored_by(blocks: tuple[str, ...], prediction: Prediction) -> Prediction:
    score = prediction.fit.refitted(blocks).score(prediction.samples)
    return replace(prediction, score=score[prediction.rows])


def _concordance(prediction: Prediction) -> float:
    try:
        return Concordance().score(prediction)
    except Undefined:
        return np.nan
