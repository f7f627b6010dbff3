"""What every component must do, whatever its kind."""

import random
import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import cloudpickle
import numpy as np

from hetbench.core.checking import Situation, checked
from hetbench.core.cohort import Cohort
from hetbench.core.contracts import Analysis, CohortMethod, Component
from hetbench.core.errors import Inapplicable, Note, UserError
from hetbench.core.fingerprint import fingerprint
from hetbench.core.pipeline import visible_to
from hetbench.core.sweep import Sweep
from hetbench.testing import cohorts, methods, scoring
from hetbench.testing.examples import example_cohort

# Each uses a component once, asserts what its kind must do, and returns what it computed.
_EXERCISES: dict[str, Callable[[Any, Any], Any]] = {
    "data": cohorts.exercise_data,
    "generator": cohorts.exercise_generator,
    "preprocessor": methods.exercise_preprocessor,
    "model": methods.exercise_model,
    "validation": scoring.exercise_validation,
    "metric": scoring.exercise_metric,
    "analysis": scoring.exercise_analysis,
}


def check_component(
    component: Component, cohort: Cohort | None = None, sweep: Sweep | None = None
) -> None:
    """Raise `AssertionError`, with the cause, unless the component keeps its kind's contract.

    It must give the same result twice and after pickling, and touch neither its input nor the
    global random generators. By default it meets an `example_cohort` of each outcome that it
    handles. An analysis needs a `sweep`, as in `hetbench.run(...).sweep`.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", Note)
        if isinstance(component, CohortMethod):
            examples = [example_cohort(outcome) for outcome in sorted(component.outcomes)]
            applied = [_check_method(component, own) for own in ([cohort] if cohort else examples)]
            assert any(applied), "it applies to none of the cohorts; pass one that suits it"
        elif isinstance(component, Analysis):
            assert sweep is not None, "an analysis needs sweep=hetbench.run(...).sweep"
            component.check(sweep.manifest)
            _check_repeatable(component, sweep)
        else:
            _check_repeatable(component, cohort or example_cohort())


def _check_method(method: CohortMethod, cohort: Cohort) -> bool:
    """False if it does not apply to this cohort."""
    offers = frozenset(method.needs) - {"batch", "truth"}
    try:
        ready = checked(method, Situation((cohort,), offers))
    except Inapplicable:
        return False
    # A metric is shown what the engine would show it by its own exercise.
    shown = cohort if method.component_kind == "metric" else visible_to(method, cohort)
    try:
        _exercise(ready, shown)
    except (AttributeError, TypeError) as error:
        _exercise(ready, cohort)  # if this fails too, the truth is not the cause
        raise AssertionError("it reads the truth without declaring needs=['truth']") from error
    _check_repeatable(ready, shown)
    try:
        plain = replace(shown, study=None, batch=None)
        _exercise(checked(method, Situation((plain,), offers)), plain)
    except UserError:
        pass
    except Exception as error:
        raise AssertionError(
            f"it fails where `study` and `batch` are None ({error!r}). Allow for that, declare "
            "needs=['batch'], or raise Inapplicable in `check`"
        ) from error
    return True


def _check_repeatable(component: Component, subject: Cohort | Sweep) -> None:
    first, copy = _exercise(component, subject), cloudpickle.loads(cloudpickle.dumps(component))
    assert _exercise(component, subject) == first, "it gives another result the second time"
    assert _exercise(copy, subject) == first, "pickling changes it"


def _exercise(component: Component, subject: Cohort | Sweep) -> str:
    """The fingerprint of what it computes."""

    def surroundings() -> tuple[str, str]:
        generators = random.getstate(), np.random.get_state()  # noqa: NPY002
        return fingerprint(generators), fingerprint(isinstance(subject, Cohort) and subject)

    generators, contents = surroundings()
    try:
        return fingerprint(_EXERCISES[component.component_kind](component, subject))
    finally:  # these faults come first, since they cause others
        after = surroundings()
        assert after[0] == generators, "it uses a global random generator; use the one it is given"
        assert after[1] == contents, "it changes its input"
