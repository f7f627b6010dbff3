"""Whether the cohort that a simulation imitates can support advice."""

from hetbench.components.generators.lookalike.evidence import Evidence
from hetbench.components.generators.lookalike.generator import Lookalike
from hetbench.core.registry import COMPONENT
from hetbench.core.sweep import Sweep

STATE_A_SIGNAL = (
    "To go by an assumption instead, state the C of the best possible score: add "
    "generator.concordance=0.7, or several values such as 0.65,0.7,0.75."
)


def pilot_evidence(sweep: Sweep, job: int) -> Evidence | None:
    """None unless the job's signal was estimated from a cohort."""
    if not _imitates(sweep, job) or sweep.jobs[job].setting("generator.concordance") is not None:
        return None
    source = sweep.source(job)
    return source.generator.estimate_for(source.dataset).evidence


def lack_of_signal(sweep: Sweep, job: int) -> str:
    """Why no advice can be given, and the remedy; empty if it can."""
    evidence = pilot_evidence(sweep, job)
    if evidence is None or evidence.shows_signal:
        return ""
    return (
        f"the pilot cannot be told from noise. A penalized regression has a {evidence} in it, and "
        f"chance gives 0.5. {STATE_A_SIGNAL}"
    )


def stated_signal(sweep: Sweep, job: int) -> str:
    """A sentence for advice that rests on an assumption in place of the pilot's own signal."""
    stated = sweep.jobs[job].setting("generator.concordance")
    if stated is None or not _imitates(sweep, job):
        return ""
    return f"This assumes that the best possible score has a C of {stated:g}, whatever the pilot's."


def _imitates(sweep: Sweep, job: int) -> bool:
    return sweep.jobs[job].setting(f"generator.{COMPONENT}") == Lookalike.component_name
