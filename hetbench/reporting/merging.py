"""Join finished sweeps into one, so that one report compares them."""

import shlex
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from hetbench.core.errors import UserError
from hetbench.core.inference import frozen
from hetbench.core.inference.estimates import HALF, SAMPLING
from hetbench.core.job import OPTIONS, Job
from hetbench.core.registry import COMPONENT
from hetbench.core.sweep import FIT_TIMES, Manifest, MetricInfo, Sweep
from hetbench.core.sweep_tables import TableWriter

_SWEEP = "sweep"
_TABLES = (
    "replicates",
    "summary",
    "problems",
    SAMPLING,
    HALF + "replicates",
    frozen.TABLE,
    FIT_TIMES,
)


def merge(sweeps: Sequence[Sweep], folder: Path) -> None:
    """Write the joined tables and manifest. A repeated job appears once, at its longest."""
    chosen: dict[Any, tuple[int, int]] = {}
    every = [(s, j) for s, sweep in enumerate(sweeps) for j in range(len(sweep.jobs))]
    for s, j in sorted(every, key=lambda at: -sweeps[at[0]].jobs[at[1]].config["replicates"]):
        chosen.setdefault(sweeps[s].jobs[j].key, (s, j))
    places = sorted(chosen.values())
    if len({sweeps[s].jobs[j].observed for s, j in places}) > 1:
        raise UserError(
            "Some of these sweeps simulate and others resample an observed cohort, so their errors "
            "mean different things. Compare each kind on its own."
        )
    jobs = _relabelled(sweeps, places)
    position = {place: index for index, place in enumerate(places)}
    with TableWriter(folder, jobs) as writer:
        for s, sweep in enumerate(sweeps):
            old_labels = [*sweep.labels, "job"]
            for name in _TABLES:
                for j, rows in sweep.by_job(name):
                    if name == "summary" and "ci_note" not in rows:  # of an earlier version
                        rows.insert(list(rows).index("leak"), "ci_note", "")
                    if (s, j) in position:
                        unlabelled = rows.drop(columns=old_labels, errors="ignore")
                        writer.add(name, position[s, j], unlabelled)
        # So that the table exists even if nothing went wrong.
        writer.add("problems", 0, sweeps[-1].table("problems")[:0].drop(columns=old_labels))
    _manifest(sweeps, jobs).write(folder)


def _relabelled(sweeps: Sequence[Sweep], places: list[tuple[int, int]]) -> list[Job]:
    """Label jobs by what was swept, what differs between the sweeps and, if need be, the sweep."""
    keys = dict.fromkeys(key for sweep in sweeps for key in sweep.labels) | _differing(sweeps)
    jobs = [sweeps[s].jobs[j].labelled_by(keys) for s, j in places]
    # A file may have been edited between two sweeps.
    edited = len({(job.draws, job.data_digest) for job in jobs}) > len({job.draws for job in jobs})
    jobs = [replace(job, labels={_plain(k): v for k, v in job.labels.items()}) for job in jobs]
    if edited or len({repr(job.labels) for job in jobs}) < len(jobs):
        names = [f"{s + 1}: {sweeps[s].folder.resolve().name}" for s, _ in places]
        jobs = [replace(j, labels=j.labels | {_SWEEP: n}) for j, n in zip(jobs, names, strict=True)]
    # Analyses belong to the design of a single sweep.
    return [replace(job, config=job.config | {"analysis": {COMPONENT: "none"}}) for job in jobs]


def _plain(key: str) -> str:
    return key.removesuffix(f".{COMPONENT}")


def _differing(sweeps: Sequence[Sweep]) -> dict[str, None]:
    """The settings whose values, under the same option, are not the same in all sweeps."""
    seen: dict[tuple[str, Any], dict[int, set[str]]] = {}
    for index, sweep in enumerate(sweeps):
        for job in sweep.jobs:
            for key, value in job.flat_config():
                kind = key.partition(".")[0]
                if kind in (*OPTIONS, "data", "seed") and not job.is_private(key):
                    own = seen.setdefault((key, job.labels.get(kind)), {})
                    own.setdefault(index, set()).add(repr(value))
    return {
        key: None for (key, _), own in seen.items() if len(set(map(frozenset, own.values()))) > 1
    }


def _manifest(sweeps: Sequence[Sweep], jobs: list[Job]) -> Manifest:
    manifests = [sweep.manifest for sweep in sweeps]
    units = {manifest.time_unit for manifest in manifests}

    def joined(field: str) -> list[str]:
        """Lines that hold for only some of the sweeps say for which."""
        owners: dict[str, list[str]] = {}
        for number, manifest in enumerate(manifests, start=1):
            for line in getattr(manifest, field):
                owners.setdefault(line, []).append(str(number))
        return [
            f"Sweep {', '.join(own)}: {line}" if len(own) < len(manifests) else line
            for line, own in owners.items()
        ]

    first = manifests[0]
    return replace(
        first,
        name="comparison",
        title=f"Comparison of {len(sweeps)} sweeps",
        description=" ".join(f"Sweep {k}: {m.title}." for k, m in enumerate(manifests, start=1)),
        published=[],
        command=shlex.join(["hetbench", "report", *(str(sweep.folder) for sweep in sweeps)]),
        changed=[],
        output="",
        jobs=jobs,
        metrics=_metrics(manifests),
        caveats=joined("caveats"),
        data_notes=joined("data_notes"),
        time_unit=units.pop() if len(units) == 1 else None,
        outcome=first.outcome if all(m.outcome == first.outcome for m in manifests) else None,
        clinical=first.clinical if all(m.clinical == first.clinical for m in manifests) else [],
        tunes=any(manifest.tunes for manifest in manifests),
        words={code: text for manifest in manifests for code, text in manifest.words.items()},
        meanings={name: text for manifest in manifests for name, text in manifest.meanings.items()},
        foreign=[name for manifest in manifests for name in manifest.foreign],
        alerts=joined("alerts"),
        skipped=joined("skipped"),
        sources=joined("sources"),
        started=datetime.now().astimezone().isoformat(timespec="milliseconds"),
        seconds=0,
        computed=0,
    )


def _metrics(manifests: list[Manifest]) -> dict[str, MetricInfo]:
    """A horizon is stated only if all sweeps share it."""
    metrics: dict[str, MetricInfo] = {}
    for manifest in manifests:
        for name, info in manifest.metrics.items():
            agrees = metrics.get(name, info).horizon == info.horizon
            metrics[name] = info if agrees else replace(info, horizon=None)
    return metrics
