from dataclasses import replace
from itertools import chain

import numpy as np
from numpy import ndarray

from hetbench.components.metrics.concordance import Concordance
from hetbench.components.models.block_net import BlockFit
from hetbench.core.cohort import Cohort
from hetbench.core.component import component
from hetbench.core.contracts import Recorder
from hetbench.core.errors import Inapplicable
from hetbench.core.inference.frozen import measure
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
        """`se` is the error of `value` for this very fit. `unused` is 1 where the block changed
        nothing. Other models' fits give no rows."""
        every = tuple(prediction.fit.penalties) if isinstance(prediction.fit, BlockFit) else ()
        pairs: dict[tuple[str, str], tuple[tuple[str, ...], tuple[str, ...]]] = {}
        for block in every:
            pairs[block, COVARIATES] = (block,), ()
            pairs[block, ALL_ELSE] = every, tuple(other for other in every if other != block)
        scored = {own: _scored_by(own, prediction) for own in set(chain(*pairs.values()))}
        measured = {own: measure(Concordance(), scored[own]) for own in scored}
        figures = [
            (
                (measured[more].estimates - measured[fewer].estimates).item(),
                np.linalg.norm(measured[more].influences - measured[fewer].influences),
                np.array_equal(scored[more].score, scored[fewer].score),
            )
            for more, fewer in pairs.values()
        ]
        blocks, bases = np.array(list(pairs), dtype=str).reshape(-1, 2).T
        values, errors, unused = np.array(figures, dtype=float).reshape(-1, 3).T
        return {"block": blocks, "added_to": bases, "value": values, "se": errors, "unused": unused}


def _scored_by(blocks: tuple[str, ...], prediction: Prediction) -> Prediction:
    score = prediction.fit.refitted(blocks).score(prediction.samples)
    return replace(prediction, score=score[prediction.rows])
