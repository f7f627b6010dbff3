from pathlib import Path

import numpy as np
import pytest

from hetbench.cli.main import dispatch
from hetbench.components.data.files import Files
from hetbench.components.data.gse7390 import Gse7390
from hetbench.core.errors import UserError


def test_the_two_folders_divide_the_bundled_cohort_between_them():
    assert dispatch(["example", "new/breast"]) == 0
    whole = Gse7390().load().cohort
    parts = [Files(path=f"new/breast/{name}").load().cohort for name in ("training", "held_back")]
    assert sorted(np.concatenate([part.samples for part in parts])) == list(whole.samples)
    for part in parts:
        same = whole.take(np.searchsorted(whole.samples, part.samples))
        assert list(part.features) == list(same.features)
        assert part.x == pytest.approx(same.x, abs=1e-4)
        assert part.outcome.value == pytest.approx(same.outcome.value)
        assert list(part.outcome.status) == list(same.outcome.status)
        assert list(part.covariates["grade"]) == list(same.covariates["grade"])


def test_an_existing_folder_is_left_alone():
    Path("mine").mkdir()
    with pytest.raises(UserError, match="exists already"):
        dispatch(["example", "mine"])
    assert list(Path("mine").iterdir()) == []
