from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from hetbench.api import (
    BestOf,
    Cohort,
    CoxBoost,
    ElasticNet,
    FitFailed,
    Inapplicable,
    MasOMenos,
    Outcome,
    Pipeline,
    SettingError,
    StudyAverage,
    Tuned,
    UnivariateScreen,
    UserError,
    checked,
    component,
    numbered,
)
from hetbench.components.metrics.brier import Brier, IntegratedBrier
from hetbench.components.models.random_forest import RandomForest
from hetbench.components.models.scikit import ScikitModel
from hetbench.components.preprocessors.gene_list import GeneList
from hetbench.components.preprocessors.none import NoPreprocessing
from hetbench.components.validations.study_or_kfold import StudyOrKFold
from hetbench.core.errors import collecting_notes
from hetbench.core.inference.best import could_be_best
from hetbench.core.saved_model import SavedModel
from hetbench.testing import example_cohort

RIDGE = ElasticNet(l1_ratio=0, penalty=0.1)


def rng():
    return np.random.default_rng(0)


def cohort(n=150, p=30, studies=1, binary=False):
    """Only the first two features matter."""
    random = rng()
    x = random.normal(size=(n, p))
    time = random.exponential(size=n) / np.exp(x[:, 0] + x[:, 1])
    outcome = Outcome.binary(time < 0.7) if binary else Outcome.timed(time, time < 3)
    study = numbered("study", studies)[np.arange(n) % studies]
    return Cohort(x, numbered("g", p), numbered("s", n), outcome, study=study)


@component("model", "one_feature")
class OneFeature:
    column: int = 0
    fewest: int = 0
    most: int = 10_000

    def fit(self, cohort, rng):
        if not self.fewest <= len(cohort) <= self.most:
            raise FitFailed("the wrong number of samples")
        return _Column(self.column)


class _Column:
    def __init__(self, column):
        self.column = column

    def score(self, samples):
        assert samples.labels is None
        return samples.x[:, self.column]


@component("preprocessor", "spy")
class Spy:
    seen = []

    def fit(self, cohort):
        self.seen.append(cohort)
        return NoPreprocessing()


@pytest.fixture
def seen():
    Spy.seen.clear()
    return Spy.seen


def test_a_steps_setting_and_the_models_are_tuned_together():
    recipe = Pipeline(steps=(UnivariateScreen(),), model=ElasticNet(l1_ratio=1))
    fit = Tuned(model=recipe, grid={"keep": [1, 2, 30], "penalty": [0.001, 50]}).fit(
        cohort(), rng()
    )
    assert fit.choices == {"keep": "2", "penalty": "0.001"}
    assert fit.signature.features.tolist() == ["g01", "g02"]


def test_a_plugins_setting_is_tuned():
    fit = Tuned(model=OneFeature(), grid={"column": range(1, 9)}).fit(cohort(), rng())
    assert fit.choices == {"column": "1"}


def test_a_scikit_learn_parameter_is_tuned():
    model = ScikitModel(estimator=LogisticRegression())
    tuned = Tuned(model=model, grid={"C": [1e-9, 1.0]}, metric=Brier())
    fit = checked(tuned, cohort(binary=True)).fit(cohort(binary=True), rng())
    assert fit.fit.estimator.C == 1.0
    assert model.estimator.get_params() == LogisticRegression().get_params()


@pytest.mark.parametrize(
    ("grid", "message"),
    [
        ({"kep": [1]}, "Did you mean keep"),
        ({"keep": [1]}, "univariate_screen.keep, mas_o_menos.keep"),
        ({"mas_o_menos": {"keep": [0]}}, "grid.keep=0: must be between"),
        ({"events_per_feature": [None, "a"]}, "a: must be a number"),
        ({"mas_o_menos.keep": [1.5]}, "must be a whole number"),
        ({"standardize": True}, "must list values"),
        ({"strata": ["batch"]}, "no batch labels"),
        ({"mas_o_menos.keep": range(1, 200), "events_per_feature": range(1, 200)}, "the limit is"),
    ],
)
def test_a_bad_grid_is_refused_before_any_fit(grid, message):
    recipe = Pipeline(steps=(UnivariateScreen(),), model=MasOMenos())
    with pytest.raises(SettingError, match=message):
        checked(Tuned(model=recipe, grid=grid), cohort())


def test_a_metric_must_suit_every_candidate():
    model = BestOf(candidates={"a": RIDGE, "b": MasOMenos()}, metric=IntegratedBrier())
    with pytest.raises(SettingError, match="not every candidate gives a probability"):
        checked(model, cohort())


def test_candidates_share_each_selector_and_whole_studies_are_left_out(seen):
    candidates = {str(k): OneFeature(column=k) for k in (5, 0, 7)}
    fit = BestOf(candidates=candidates, selectors={"spy": Spy()}).fit(cohort(studies=3), rng())
    assert fit.winner == "spy + 0"
    assert [len(set(own.study)) for own in seen] == [2, 2, 2, 3]
    assert list(fit.contest.by_study) == ["study1", "study2", "study3"]


def test_a_patients_samples_stay_in_one_inner_fold(seen):
    twice = replace(cohort(), patient=np.arange(150) // 2)
    BestOf(candidates={"a": OneFeature()}, selectors={"spy": Spy()}).fit(twice, rng())
    assert len(seen) == 6
    assert all(set(np.unique(own.patient, return_counts=True)[1]) == {2} for own in seen)


def test_many_studies_are_left_out_in_groups_and_a_dominant_one_is_not():
    splits = list(StudyOrKFold(folds=3).splits(cohort(studies=7), rng()))
    assert sorted(len(split.tests) for split in splits) == [2, 2, 3]
    assert not any(split.weights[test.rows].any() for split in splits for test in split.tests)
    lopsided = replace(cohort(), study=np.where(np.arange(150) < 10, "small", "large"))
    assert [s.weights.sum() for s in StudyOrKFold(folds=3).splits(lopsided, rng())] == [100] * 3


def test_a_candidate_without_a_fit_scores_as_chance_and_a_failed_winner_gives_way():
    candidates = {
        "never": OneFeature(fewest=999),
        "only in folds": OneFeature(most=140),
        "always": OneFeature(column=1),
    }
    with collecting_notes() as notes:
        fit = BestOf(candidates=candidates).fit(cohort(), rng())
    assert fit.winner == "always"
    assert fit.contest.scores[0] == pytest.approx(0.5)
    assert fit.contest.failures.tolist() == [5, 0, 0]
    assert "the wrong number of samples" in notes[0]
    with pytest.raises(FitFailed, match="the wrong number of samples"):
        BestOf(candidates={"never": candidates["never"]}).fit(cohort(), rng())


def test_recipes_for_another_outcome_are_left_out():
    model = BestOf(candidates={"boosting": CoxBoost(), "ridge": RIDGE})
    with collecting_notes() as notes:
        assert list(checked(model, cohort(binary=True)).candidates) == ["ridge"]
    assert "boosting" in notes[0]
    with pytest.raises(Inapplicable, match="no recipe for a binary outcome"):
        checked(BestOf(candidates={"boosting": CoxBoost()}), cohort(binary=True))


def test_the_simplest_rule_takes_the_fewest_features_that_do_as_well():
    selectors = {str(keep): UnivariateScreen(keep=keep) for keep in (10, 3, 2, 1)}
    model = BestOf(candidates={"ridge": RIDGE}, selectors=selectors, rule="simplest")
    fit = model.fit(cohort(n=600), rng())
    assert fit.winner == "2 + ridge"
    assert not fit.contest.tied[3]


def test_equal_methods_are_seldom_ruled_out_and_a_worse_one_is():
    random, kept = rng(), []
    influences = random.normal(size=(12, 200)) / 200
    for _ in range(60):  # as dependent as held-out scores are without signal
        kept.append(could_be_best(influences @ random.normal(size=200) * 2**0.5, influences))
    assert np.mean(kept) >= 0.93
    assert could_be_best(np.array([1, 1.01, 0]), influences[:3]).tolist() == [True, True, False]


def test_the_average_is_that_of_each_studys_own_fit():
    data = cohort(studies=2)
    data = data.take(np.flatnonzero((data.study == "study1") | (np.arange(150) < 100)))
    fit = StudyAverage(model=RIDGE).fit(data, rng())
    first, second = (RIDGE.fit(data.take(data.study == s), rng()) for s in ("study1", "study2"))
    times = np.array([1.0])
    assert fit.score(data) == pytest.approx(0.6 * first.score(data) + 0.4 * second.score(data))
    assert fit.score(data) == pytest.approx(data.x @ fit.signature.coefficients)
    assert fit.probability(data, times) == pytest.approx(
        0.6 * first.probability(data, times) + 0.4 * second.probability(data, times)
    )


@pytest.mark.parametrize(
    "model",
    [
        BestOf(candidates={"forest": RandomForest()}, selectors={"two": UnivariateScreen(keep=2)}),
        StudyAverage(model=Tuned(model=MasOMenos(), grid={"keep": [1, 2]})),
        Tuned(model=StudyAverage(model=RIDGE), grid={"penalty": [0.1, 1]}),
    ],
)
def test_composite_models_nest_and_are_saved(model):
    data = cohort(studies=2)
    fit = checked(model, data).fit(data, rng())
    text = SavedModel.of((), fit, data, None).to_json()
    saved = SavedModel.from_json(text)
    scores = saved.fit.score(saved.finish(saved.normalize(data.blind())))
    assert scores == pytest.approx(fit.score(data.blind()))
    assert fit.choices
    assert "s001" not in text


def test_a_gene_list_comes_from_names_or_a_file(tmp_path):
    (tmp_path / "genes.txt").write_text("Gene\nG03\ng01\nabsent\n")
    for genes in (["G03", "g01", "absent"], "genes.txt"):
        with collecting_notes() as notes:
            step = checked(GeneList(genes=genes), cohort())
        assert step.fit(cohort())(cohort()).features.tolist() == ["g01", "g03"]
        assert "2 of 3. Not in the data: absent" in notes[0]
    with pytest.raises(UserError, match="None of the listed genes"):
        checked(GeneList(genes=["TP53"]), cohort())
    with pytest.raises(UserError, match="no such file"):
        checked(GeneList(genes="TP53"), cohort())


def test_a_crash_in_the_final_fit_stays_a_crash():
    @component("model", "crashes_on_everyone")
    def crashing(training, rng):
        assert len(training) < 90, "a sample's id"
        return lambda samples: samples.x[:, 0]

    with pytest.raises(RuntimeError, match="a sample's id"):
        BestOf(candidates={"one": crashing()}).fit(example_cohort(), np.random.default_rng(0))
