"""A plan's remarks are in words, and say what they are about."""

from hetbench.core.job import Job
from hetbench.engine.remarks import on_skips, placed


def test_a_remark_names_its_cohorts_unless_it_holds_in_all():
    remarks = [("a", ["Shared.", "Age."]), ("b", ["Shared.", "Age.", ""]), ("c", ["Shared."])]
    assert placed(remarks) == ["Shared.", "In a and b: Age."]
    assert placed([("a", ["One."]), ("a", ["Two."])]) == ["One.", "Two."]


def test_a_skip_names_in_words_only_what_sets_its_jobs_apart():
    jobs = [
        Job({"generator": "observed", "model": model, "data.path": f"/data/{cohort}"}, {})
        for cohort in ("lung", "skin")
        for model in ("ridge", "clinical")
    ]
    assert on_skips([(jobs[-1], "model=clinical needs covariates.")], jobs) == [
        "1 job (skin): clinical model needs covariates."
    ]
