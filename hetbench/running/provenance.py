"""What a sweep's folder keeps so that it can be run again: the user's own code and configuration,
the versions, and checksums of the data. It keeps no data."""

import json
import os
import platform
import shutil
import sys
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from hetbench.config.trees import leaves
from hetbench.core.fingerprint import file_digest
from hetbench.core.local_plugins import helpers_of
from hetbench.engine.plan import Plan

FOLDER, _RECORD = "inputs", "provenance.json"
# A larger file is data, whoever reads it.
_MOST_BYTES = 10_000_000


@dataclass
class Provenance:
    """The folder `inputs` stands for the directory in which the command ran."""

    copies: dict[str, str] = field(default_factory=dict)  # path as it was written: path in inputs
    data_paths: dict[str, str] = field(default_factory=dict)  # as it was written: absolute
    checksums: dict[str, str] = field(default_factory=dict)  # SHA-256, by absolute path
    versions: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, sweep_folder: Path) -> "Provenance | None":
        """None for a sweep that was run by hetbench 0.1."""
        file = sweep_folder / _RECORD
        return cls(**json.loads(file.read_text(encoding="utf-8"))) if file.is_file() else None


def installed_versions() -> dict[str, str]:
    """From the names of the folders, since reading every package's metadata takes long."""
    folders = (own for entry in reversed(sys.path) for own in Path(entry).glob("*.dist-info"))
    found = dict(folder.stem.partition("-")[::2] for folder in folders)
    return {"python": platform.python_version()} | dict(sorted(found.items()))


def keep_inputs(plan: Plan, config_dirs: list[Path], sweep_folder: Path) -> None:
    record, configs = Provenance(versions=installed_versions()), [p.job.config for p in plan.jobs]
    for written in _paths_in([[config["data"], config["generator"]] for config in configs]):
        record.data_paths[written] = str(Path(written).expanduser().resolve())
    data = [Path(path) for path in record.data_paths.values()]
    read = {role.table.partition(":")[0] for dataset in plan.datasets for role in dataset.roles}
    for path in data:
        inside = [file for file in (*path.glob("*"), *path.glob("*/*")) if file.name in read]
        record.checksums |= {str(f): file_digest(f) for f in [path, *inside] if f.is_file()}
    keeper = _Keeper(sweep_folder / FOLDER, data, record)
    for plugin in configs[0]["plugins"]:
        keeper.keep_plugin(plugin)
    methods = ("preprocessor", "model", "validation", "metric", "analysis")
    for written in _paths_in([[config[kind] for kind in methods] for config in configs]):
        keeper.keep_file(written)
    distinct = {id(part): part for planned in plan.jobs for part in planned.workflow.components}
    for written in {str(name) for part in distinct.values() for name in part.depends_on}:
        keeper.keep_dependency(written)
    for index, folder in enumerate(config_dirs):
        for file in [*folder.glob("*.yaml"), *folder.glob("*/*.yaml")]:
            keeper.copy(file, Path(f"conf_{index}", file.relative_to(folder)))
    (sweep_folder / _RECORD).write_text(json.dumps(asdict(record), indent=1), encoding="utf-8")


@dataclass
class _Keeper:
    """Copies files so that each plugin still finds its own beside it."""

    target: Path
    data: list[Path]
    record: Provenance
    places: dict[Path, Path] = field(default_factory=lambda: {Path.cwd().resolve(): Path()})

    def keep_plugin(self, written: str) -> None:
        plugin = Path(written).expanduser().resolve()
        place = self._place(plugin)
        self.copy(plugin, place)
        self.record.copies[written] = place.as_posix()
        for name, file in helpers_of(plugin).items():
            self.copy(file, place.parent / name)

    def keep_file(self, written: str) -> None:
        """One that a setting names, such as a signature's weights."""
        if (path := Path(written).expanduser().resolve()).is_file() and self._is_method(path):
            self.copy(path, self._place(path))
            self.record.copies[written] = self._place(path).as_posix()

    def keep_dependency(self, written: str) -> None:
        """One outside the user's folders belongs to an installed library."""
        path = Path(written).expanduser().resolve()
        if any(map(path.is_relative_to, self.places)):
            for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
                if file.is_file() and "__pycache__" not in file.parts and self._is_method(file):
                    self.copy(file, self._place(file))

    def copy(self, file: Path, place: Path) -> None:
        (self.target / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, self.target / place)

    def _is_method(self, file: Path) -> bool:
        is_data = file in self.data or str(file) in self.record.checksums
        return not is_data and file.stat().st_size <= _MOST_BYTES

    def _place(self, file: Path) -> Path:
        if not any(map(file.is_relative_to, self.places)):
            self.places[file.parent] = Path(f"elsewhere_{len(self.places)}")
        root = next(root for root in self.places if file.is_relative_to(root))
        return self.places[root] / file.relative_to(root)


def _paths_in(settings: Any) -> list[str]:
    """A bare word may name a folder by chance, unless its key says that it is a path."""
    texts = dict.fromkeys(
        value
        for key, value in leaves(settings)
        if isinstance(value, str) and ("path" in key or "." in value or "/" in value)
    )
    return [text for text in texts if os.path.exists(os.path.expanduser(text))]
