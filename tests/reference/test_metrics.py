import numpy as np

from hetbench.components.metrics.brier import Brier
from hetbench.components.metrics.concordance import Concordance, UnoConcordance
from hetbench.components.metrics.dynamic_auc import DynamicAuc
from hetbench.components.validations.corrections import point_632_plus
from hetbench.numerics.censored_scores import time_average
from hetbench.numerics.concordance import count_pairs
from hetbench.numerics.curves import LifeTable
from tests.reference.loading import assert_close, each_file, prediction_of

TOLERANCE = 1e-10


def ranked(case):
    return prediction_of(case.given, case.given["score"])


@each_file("harrell_c_*")
def test_harrell(case):
    given, expected = case.given, case.expected
    assert_close(Concordance().score(ranked(case)), expected["c"], TOLERANCE)
    counts = count_pairs(given["time"], given["status"] == 1, given["score"])
    assert counts.tolist() == [expected[k] for k in ("concordant", "discordant", "tied_score")]


@each_file("survcomp_c_*")
def test_survcomp(case):
    for ties, name in (("drop", "c"), ("half", "c_half_ties")):
        metric = Concordance(tied_times="incomparable", tied_scores=ties)
        assert_close(metric.score(ranked(case)), case.expected[name], TOLERANCE)


@each_file("uno_c_*")
def test_uno(case):
    scores = [UnoConcordance(horizon=tau).score(ranked(case)) for tau in case.given["tau"]]
    assert_close(scores, case.expected["c"], TOLERANCE)


@each_file("auc_*")
def test_dynamic_auc(case):
    conventions = {
        "auc": {"inclusive": "timeroc" not in case.name},
        "auc_1": {"inclusive": False, "competing_controls": False},
        "auc_2": {"inclusive": False},
        "auc_score": {},
    }
    for name, expected in case.expected.items():
        metric = DynamicAuc(times=tuple(case.given["times"]), **conventions[name])
        assert_close(metric.score(ranked(case)), expected, TOLERANCE)


@each_file("brier_*")
def test_brier(case):
    given, expected, times = case.given, case.expected, case.given["times"]
    risk = given["cif"] if "cif" in given else 1 - given["survival"]
    marginal = LifeTable(given["time"], given["status"]).incidence().at(times)
    metric = Brier(times=tuple(times))
    curve = metric.score(prediction_of(given, risk=risk))
    reference = metric.score(prediction_of(given, risk=np.broadcast_to(marginal, risk.shape)))
    assert_close(curve, expected["brier"], TOLERANCE)
    assert_close(curve[1:], expected["brier_score"], TOLERANCE)
    assert_close(reference, expected["brier_reference"], TOLERANCE)
    for name in [name for name in expected if name.startswith("ibs")]:
        start, stop = map(float, name.split("_")[-2:])
        values = reference if "reference" in name else curve
        assert_close(time_average(times, values, start, stop), expected[name], TOLERANCE)


@each_file("pec632plus_*")
def test_632_plus(case):
    given, expected = case.given, case.expected
    competing, metric = "competing" in case.name, Brier(times=tuple(given["times"]))

    def predicted(values, rows=slice(None)):
        return prediction_of(given, risk=values if competing else 1 - values, rows=rows)

    everyone, whole = np.arange(len(given["time"])), predicted(given["predictions"])
    left_out = [
        metric.score(predicted(values, np.setdiff1d(everyone, train)))
        for train, values in zip(given["train_index"], given["oob_predictions"], strict=True)
    ]
    assert_close(metric.score(whole), expected["apparent"], TOLERANCE)
    assert_close(left_out, expected["oob_per_resample"], TOLERANCE)
    uninformed = metric.no_information(whole)
    if competing:
        # pec leaves out those who have had a competing event; we keep them.
        censoring = LifeTable(given["time"], given["status"]).censoring()
        rivals = given["time"][given["status"] == 2]
        weight = (rivals <= given["times"][:, None]) @ (1 / censoring.before(rivals))
        uninformed -= weight / len(everyone) * np.mean(given["predictions"] ** 2, axis=0)
    assert_close(uninformed, expected["no_information"], TOLERANCE)
    estimate = point_632_plus(metric.score(whole), np.mean(left_out, axis=0), uninformed)
    assert_close(estimate, expected["err632plus"], TOLERANCE)
