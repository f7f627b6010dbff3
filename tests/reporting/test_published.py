"""Whether a reproduced figure agrees with the published one."""

import numpy as np
import pytest

from hetbench.reporting.published import TOO_FEW, allowed_difference, credible_error, tally, verdict

# Each replicate is log-normal, with a long tail like that of a mean squared error.
MEAN, SPREAD = 5.74, 0.68
ENTRIES = [{"se": 0.14}, {"rounding": 0.01}, {"tolerance": 0.6}]


def verdicts(entry, true_mean, replicates):
    rng = np.random.default_rng(0)
    runs = true_mean * rng.lognormal(-(SPREAD**2) / 2, SPREAD, (200, replicates))
    errors = runs.std(axis=1, ddof=1) / replicates**0.5
    return np.array(
        [
            verdict(mean - MEAN, allowed_difference(entry, error, replicates), error, replicates)
            for mean, error in zip(runs.mean(axis=1), errors, strict=True)
        ]
    )


@pytest.mark.parametrize("entry", ENTRIES, ids=str)
@pytest.mark.parametrize("replicates", [2, 5, 20, 100, 300, 1000])
def test_few_replicates_make_neither_verdict_easier(entry, replicates):
    assert np.mean(verdicts(entry, 0.8 * MEAN, replicates) == "yes") <= 0.05
    assert np.mean(verdicts(entry, MEAN, replicates) == "no") <= 0.05


@pytest.mark.parametrize("entry", ENTRIES, ids=str)
def test_enough_replicates_tell_a_match_from_a_mismatch(entry):
    assert np.mean(verdicts(entry, MEAN, 1000) == "yes") >= 0.95
    assert np.mean(verdicts(entry, 0.8 * MEAN, 1000) == "no") >= 0.95
    assert np.mean(verdicts(entry, 0.3 * MEAN, 100) == "no") >= 0.95


def test_a_short_run_that_missed_the_tail_does_not_agree():
    entry, error = {"se": 2.0}, 2.0  # from 20 replicates, where the paper needed 1,000
    allowed = allowed_difference(entry, error, 20)
    assert verdict(-7.8, allowed, credible_error(entry, error, 20), 20) == TOO_FEW
    assert verdict(-7.8, allowed, credible_error(entry, error, 1000), 1000) == "yes"


def test_a_short_run_is_too_few_to_tell(run):
    short = ("experiment=centers_signal", "generator.signal=0.25", "replicates=3")
    table = run(*short, "preprocessor=standardize_combat_skip").tables["published"]
    assert table["agrees"].tolist() == [TOO_FEW] * 2
    assert tally(table).endswith("0 agree, 0 differ, and for 2 the replicates are too few to tell.")
