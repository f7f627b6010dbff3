from typing import Annotated

import numpy as np
from numpy import ndarray

from hetbench.core.cohort import Cohort, Dataset, Outcome, numbered
from hetbench.core.component import Bounds, Size, component
from hetbench.core.contracts import Data
from hetbench.core.follow_up import two_digit_horizon

_N, _YEARS = 321, 2.0
_PLANTED = ("true1", "true2", "true3", "fades", "emerges", "artifact1", "artifact2", "artifact3")


@component("data", "dialysis_stand_in")
class DialysisStandIn(Data):
    """A synthetic cohort of 321 patients with competing risks, two endpoints and three outliers.

    It has the size and event counts of a dialysis cohort, which is not
    public. Genes `true1` to `true3` affect the event. The `updated` endpoint takes events from
    patients high in `fades`, and gives them to patients high in `emerges`. The outliers have early
    events, extreme values of the `artifact` genes, and low values of the true ones.
    """

    features: Annotated[int, Bounds(len(_PLANTED), 1_000_000)] = 26_323
    seed: Size = 0

    def load(self) -> Dataset:
        rng = np.random.default_rng(self.seed)
        age, prior = rng.normal(66, 17, _N).clip(18, 95), 1.0 * (rng.random(_N) < 0.35)
        planted = rng.standard_normal((_N, len(_PLANTED)))
        outliers = rng.choice(_N, 3, replace=False)
        planted[outliers, :3] = -1.5
        planted[outliers, 5:] = rng.uniform(5.5, 7, (3, 3))

        def likeliest(count: int, risk: ndarray, among: ndarray) -> ndarray:
            noisy = np.where(among, risk + rng.gumbel(size=_N), -np.inf)
            return np.argsort(-noisy)[:count]

        status, time = np.zeros(_N, dtype=int), np.minimum(rng.exponential(12, _N), _YEARS)
        risk = 0.03 * age + 0.8 * prior + planted[:, :4] @ [1.1, 0.9, 0.7, 0.9]
        status[outliers] = 1
        for cause, count, its_risk in ((1, 27, risk), (2, 71, 0.04 * age)):
            chosen = likeliest(count, its_risk, status == 0)
            status[chosen], time[chosen] = cause, np.sort(rng.uniform(0.1, _YEARS, count))
        time[outliers] = rng.uniform(0.02, 0.1, 3)

        updated, ordinary = status.copy(), ~np.isin(np.arange(_N), outliers)
        updated[likeliest(10, 3 * planted[:, 3], (status == 1) & ordinary)] = 0
        updated[likeliest(19, 3 * planted[:, 4], status == 2)] = 1
        updated[likeliest(4, np.zeros(_N), updated == 2)] = 0

        others = self.features - len(_PLANTED)
        modules = rng.standard_normal((_N, 40))[:, rng.integers(40, size=others)]
        noise = 0.6 * modules + 0.8 * rng.standard_normal((_N, others))
        samples = numbered("patient", _N)
        horizon = two_digit_horizon(time)
        cohort = Cohort(
            np.hstack([planted, noise]),
            np.concatenate([_PLANTED, numbered("gene", others)]),
            samples,
            Outcome("competing", time, status, horizon, "years"),
            {"age": age, "prior_event": prior},
        )
        return Dataset(
            cohort,
            "dialysis stand-in",
            "They imitate the size of a dialysis cohort that is not public, not its biology.",
            synthetic=True,
            endpoints={"updated": Outcome("competing", time, updated, horizon, "years")},
            outliers=tuple(samples[np.sort(outliers)].tolist()),
        )
