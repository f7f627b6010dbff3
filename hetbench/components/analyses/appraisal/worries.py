"""Concerns that hold for refitted and frozen models alike."""

from hetbench.components.analyses.verdicts import fit_record
from hetbench.core.errors import counted
from hetbench.core.sweep import Sweep


def common_worries(sweep: Sweep, job: int) -> list[str]:
    worries = []
    fits, failed = fit_record(sweep).loc[job, ["fits", "failed"]].astype(int)
    if failed and not sweep.jobs[job].frozen:
        worries.append(f"{failed:,} of its {counted(fits, 'fit')} failed, and are left out.")
    if alerts := sweep.manifest.alerts:
        worries.append(
            f"The checks of the data made {counted(len(alerts), 'finding')}, listed below."
        )
    return worries
