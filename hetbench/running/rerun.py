"""Run a sweep again from its folder alone, and say whether the numbers are equal."""

import time
from contextlib import chdir, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from hetbench.config.command_keys import check_command_keys, command_defaults
from hetbench.config.composition import Composition
from hetbench.config.options import load_registry
from hetbench.core.errors import UserError, some
from hetbench.core.fingerprint import file_digest
from hetbench.core.job import Job
from hetbench.core.sweep import Sweep
from hetbench.reporting.equality import Comparison, compare_folders
from hetbench.running.progress import Progress
from hetbench.running.provenance import FOLDER, Provenance, installed_versions
from hetbench.running.sweep import Results, run_composition
from hetbench.running.workbench import Workbench

_LACKING = (
    "This folder is from hetbench 0.1, which kept no copies of plugins and configuration files, no "
    "checksums of the data, and few versions. Plugins and data are taken from where they were. "
    "CHANGELOG.md lists the defaults that have changed since."
)


@dataclass(frozen=True)
class Rerun:
    """`remarks` say what differs from the first run, besides the numbers."""

    results: Results
    comparison: Comparison
    remarks: list[str]


def rerun(
    folder: Path, output: Path, data_path: Path | None, workers: int | None, quiet: bool
) -> Rerun:
    """Nothing comes from a store. `data_path` says where the data are now, if they have moved."""
    start, first = time.perf_counter(), Sweep.open(folder.resolve())
    recorded = Provenance.of(first.folder)
    provenance = recorded or _guessed(first)
    moved = _data_now(provenance, first, data_path)
    remarks = _changed_files(provenance, moved) + _changed_versions(provenance)
    remarks += [] if recorded else [_LACKING]
    inputs = first.folder / FOLDER
    moved |= {written: str(inputs / copy) for written, copy in provenance.copies.items()}
    command = {"output": str(output.resolve()), "workers": workers}
    jobs = [_repeated(job, moved, command) for job in first.jobs]
    check_command_keys(jobs[0].config)
    manifest = first.manifest
    composition = Composition(
        name=manifest.name,
        about={key: getattr(manifest, key) for key in ("title", "description", "published")},
        command=manifest.command,
        jobs=jobs,
        changed=manifest.changed,
        config_dirs=sorted(inputs.glob("conf_*")),
    )
    # A plugin may open its own files by paths that are relative to where the command ran.
    with chdir(inputs) if inputs.is_dir() else nullcontext(), Progress(quiet) as progress:
        try:
            registry = load_registry([Path(name) for name in jobs[0].config["plugins"]])
            results = run_composition(composition, Workbench(registry), progress, start)
        except UserError as error:
            raise UserError(
                "\n".join([f"{folder} cannot be run again. {error}", *remarks])
            ) from None
    assert isinstance(results, Results)
    return Rerun(results, compare_folders(first, results.sweep), remarks)


def _guessed(sweep: Sweep) -> Provenance:
    paths = {job.config["data"].get("path") for job in sweep.jobs} - {None}
    return Provenance(data_paths={path: path for path in paths}, versions=sweep.manifest.versions)


def _repeated(job: Job, moved: dict[str, str], command: dict[str, Any]) -> Job:
    """The job as it was, with the replicates that it came to, but here and without a store."""
    here = {"recompute": True, "precision": None, "executor": {"backend": "local"}}
    config = command_defaults() | _relocated(job.config, moved) | here | command
    return replace(job, config=config)


def _relocated(node: Any, moved: dict[str, str]) -> Any:
    if isinstance(node, dict):
        return {
            key: item if key.startswith("_") else _relocated(item, moved)
            for key, item in node.items()
        }
    if isinstance(node, list):
        return [_relocated(item, moved) for item in node]
    return moved.get(node, node) if isinstance(node, str) else node


def _data_now(provenance: Provenance, sweep: Sweep, given: Path | None) -> dict[str, str]:
    """Each path of data where it was, or else relative to this directory, or where `given`."""
    cohorts = {job.config["data"].get("path") for job in sweep.jobs} - {None}
    if given is not None and not cohorts:
        raise UserError("data.path: this sweep read no files. Leave it out.")
    found = {}
    for written, absolute in provenance.data_paths.items():
        places = [Path(absolute), Path(written).expanduser()]
        if given is not None:
            beside = (given if given.is_dir() else given.parent) / Path(absolute).name
            places = [given] if cohorts == {written} else [beside, *places]
        if (place := next(filter(Path.exists, places), None)) is None:
            raise UserError(
                f"The data {places[0]} are not there, and a sweep's folder holds no copy of them. "
                "Say where they are now with data.path=..."
            )
        found[written] = str(place.resolve())
    return found


def _changed_files(provenance: Provenance, moved: dict[str, str]) -> list[str]:
    changed = []
    for written, root in provenance.data_paths.items():
        for file, checksum in provenance.checksums.items():
            if Path(file).is_relative_to(root):
                now = Path(moved[written], Path(file).relative_to(root))
                changed += [] if now.is_file() and file_digest(now) == checksum else [now.name]
    return [f"These files of the data have changed: {some(changed)}."] if changed else []


def _changed_versions(provenance: Provenance) -> list[str]:
    now = installed_versions()
    changed = [
        f"{name} {was} (now {now[key]})"
        for name, was in provenance.versions.items()
        if now.get(key := name.replace("-", "_"), was) != was
    ]
    if absent := [n for n in provenance.versions if n.startswith("hetbench_") and n not in now]:
        changed += [f"{name} (now absent)" for name in absent]
    return [f"The first run had other versions: {some(changed, 12)}."] if changed else []
