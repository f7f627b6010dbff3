"""The generators for planning deliver what their settings promise."""

import numpy as np
import pytest

from hetbench.components.data.compendium_stand_in import CompendiumStandIn
from hetbench.components.generators.latent_batch import LatentBatch
from hetbench.components.generators.lookalike.generator import Lookalike
from hetbench.components.generators.outcomes import Margin
from hetbench.components.generators.study_bootstrap.generator import StudyBootstrap
from hetbench.components.metrics.concordance import Concordance
from hetbench.components.models.cox import Cox
from hetbench.core.cohort import Cohort, Dataset, Outcome, numbered, rows_by_label
from hetbench.core.errors import SettingError, UserError
from hetbench.core.prediction import Prediction
from hetbench.core.streams import Streams
from hetbench.numerics.copula import Factors
from hetbench.numerics.crossing import crossing
from hetbench.numerics.curves import LifeTable

pytestmark = pytest.mark.filterwarnings("ignore::hetbench.core.errors.Note")
STUDY = {"cohorts": "study", "outcome": "survival", "informative": 10, "signal": 1.5}


def drawn(generator, data=None, replicate=0):
    setup = generator.setup(data, np.random.default_rng(0))
    return setup, generator.draw(setup, Streams(1, replicate))


def test_survival_keeps_its_curve_and_has_proportional_hazards():
    rng = np.random.default_rng(0)
    z = rng.normal(size=20_000)
    real = Margin.assumed("survival", 0.6).draw(0 * z[:300], 0, rng)
    outcome = Margin.of(real, None).draw(1.2 * z, 1.2, rng)
    times = np.array([1, 2, 4])
    curves = [LifeTable(o.value, o.status).survival().at(times) for o in (real, outcome)]
    assert curves[1] == pytest.approx(curves[0], abs=0.015)
    cohort = Cohort(z[:, None], np.array(["z"]), numbered("s", len(z)), outcome)
    assert Cox().fit(cohort, rng).signature.coefficients == pytest.approx([1.2], abs=0.05)


def test_a_fixed_end_of_follow_up_stays_fixed():
    time, rng = np.minimum(np.arange(1, 101) / 10, 5), np.random.default_rng(0)
    outcome = Margin.of(Outcome.timed(time, time < 5), None).draw(np.zeros(20_000), 0, rng)
    assert set(outcome.value[~outcome.event]) == {5}
    assert outcome.event.mean() == pytest.approx(0.49, abs=0.015)


@pytest.mark.parametrize("outcome", ["binary", "survival"])
@pytest.mark.parametrize("switches", [{}, {"case_mix": 0.3, "center_effects": 0.4}])
def test_the_true_model_has_the_stated_concordance_and_events(outcome, switches):
    settings = STUDY | switches | {"outcome": outcome, "concordance": 0.75, "event_fraction": 0.3}
    setup, draw = drawn(LatentBatch(n=60_000, centers=600, features=20, **settings))
    cohort = draw.train["study"]
    prediction = Prediction(cohort.x @ setup.effects, cohort.outcome, cohort.study)
    assert Concordance().score(prediction) == pytest.approx(0.75, abs=0.015)
    assert cohort.outcome.event.mean() == pytest.approx(0.3, abs=0.02)


def test_the_stated_share_of_variance_lies_between_centers():
    _, draw = drawn(LatentBatch(n=8000, centers=80, features=200, center_share=0.3, **STUDY))
    cohort = draw.train["study"]
    x = cohort.x[:, 10:]
    within = np.mean([x[rows].var(axis=0) for rows in rows_by_label(cohort.study).values()])
    assert 1 - within / x.var(axis=0).mean() == pytest.approx(0.3, abs=0.02)


def test_the_same_center_keeps_its_shift_and_a_new_one_does_not():
    _, draw = drawn(LatentBatch(n=2000, centers=1, features=50, center_share=0.5, **STUDY))
    means = {name: make().x.mean(axis=0) for name, (make,) in draw.external.items()}
    distance = {name: np.std(mean - draw.train["study"].x.mean(0)) for name, mean in means.items()}
    assert distance["same_center"] < 0.2 < 2 < distance["new_center"]


def test_a_concordance_beyond_the_features_is_refused():
    with pytest.raises(SettingError, match="these features allow at most"):
        drawn(LatentBatch(**STUDY | {"signal": 0.1, "concordance": 0.9}))


@pytest.mark.parametrize(("n", "p"), [(2000, 10), (150, 600)])
def test_factors_keep_the_leading_variance(n, p):
    rng = np.random.default_rng(0)
    x = (rng.normal(size=(n, 1)) + 2 * rng.normal(size=(n, p))) / np.sqrt(5)
    factors = Factors.of((x - x.mean(0)) / x.std(0))
    scores, _ = factors.draw(3000, np.zeros(len(factors.loadings) + p), rng)
    assert scores.var(axis=0) == pytest.approx(1, abs=0.15)
    assert np.corrcoef(scores.T)[np.triu_indices(p, 1)].mean() == pytest.approx(0.2, abs=0.04)


def test_independent_features_stay_independent():
    x = np.random.default_rng(0).normal(size=(150, 40))
    loadings = Factors.of((x - x.mean(0)) / x.std(0)).loadings
    assert np.abs((loadings.T @ loadings)[np.triu_indices(40, 1)]).mean() < 0.1 / np.sqrt(150)


def pilot(**settings):
    _, draw = drawn(LatentBatch(**STUDY | {"features": 40, "center_share": 0.2} | settings))
    return Dataset(draw.train["study"], "pilot")


def test_a_lookalike_recovers_the_signal_without_copying_a_patient():
    data = pilot(n=1500, centers=1, concordance=0.75)
    setup, draw = drawn(Lookalike(), data)
    stated, _ = drawn(Lookalike(concordance=0.75), data)
    assert setup.slope == pytest.approx(stated.slope, rel=0.15)
    assert list(draw.external) == ["same_center"]
    everyone = np.vstack(
        [data.cohort.x, draw.train["study"].x, draw.external["same_center"][0]().x]
    )
    assert len(np.unique(everyone, axis=0)) == len(everyone)


@pytest.mark.parametrize(("own", "low", "high"), [(0, 0, 0.2), (0.8, 0.45, 1)])
def test_a_lookalike_learns_how_much_signal_is_a_centers_own(own, low, high):
    data = pilot(n=2400, centers=6, center_effects=own, concordance=0.65)
    setup, draw = drawn(Lookalike(), data)
    assert low <= setup.center_effects <= high
    assert list(draw.external) == ["same_center", "new_center"]


def test_a_pilot_with_too_few_events_is_refused():
    with pytest.raises(UserError, match="needs 10 events"):
        drawn(Lookalike(), pilot(n=30, centers=1, event_fraction=0.1))


@pytest.mark.parametrize(
    ("successes", "expected"),
    [([20, 80, 99], 200), ([50, 60, 70], np.inf), ([90, 95, 99], 0), ([20, 80, 10], 200)],
)
def test_crossing(successes, expected):
    found = crossing(np.array([100, 200, 400]), np.array(successes), np.full(3, 100), 0.8)
    assert found == pytest.approx(expected)


def test_a_compendium_can_be_logged_before_it_is_resampled():
    logs = CompendiumStandIn(studies=2, features=200, outcome="binary").load().cohort
    counts = Dataset(logs.with_values(2**logs.x), "counts")
    expected = drawn(StudyBootstrap(), Dataset(logs, "logs"))[1].train["compendium"]
    found = drawn(StudyBootstrap(log_offset=0), counts)[1].train["compendium"]
    assert found.x == pytest.approx(expected.x, abs=1e-9)
    assert (found.outcome.value == expected.outcome.value).all()
    with pytest.raises(SettingError, match="use null for logged data"):
        drawn(StudyBootstrap(log_offset=0), Dataset(logs.with_values(-(2**logs.x)), "negative"))
