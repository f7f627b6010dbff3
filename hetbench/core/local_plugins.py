"""Plugins that are a single file, named in `plugins=[...]`, and the modules beside them."""

import hashlib
import importlib.util
import sys
import traceback
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType

from hetbench.core.errors import UserError
from hetbench.sources import imported_by

# The modules that plugins imported from beside them, each with its text at that time.
_helpers: dict[str, tuple[Path, bytes]] = {}


def load_file(path: Path) -> ModuleType:
    """Import the file, as Python would a script. An edit to it or a helper loads it anew."""
    import cloudpickle

    if not path.is_file():
        raise UserError(f"plugins: there is no file {path}.")
    if path.suffix != ".py":
        return _load_other_language(path)
    source, folder = path.read_bytes(), path.resolve().parent
    name = _module_name(source)
    if sys.path[:1] != [str(folder)]:
        sys.path.insert(0, str(folder))
    if any(_is_outdated(*helper, folder) for helper in _helpers.values()):
        _forget_all()
    if name not in sys.modules:
        _execute(name, path, source)
        for own, file in imported_by(name)[0]:
            top = own.partition(".")[0]
            beside = file == folder / f"{top}.py" or file.is_relative_to(folder / top)
            if own == name or beside:
                _helpers[own] = file, file.read_bytes()
                if own in sys.modules:  # workers, perhaps on other machines, cannot import it
                    cloudpickle.register_pickle_by_value(sys.modules[own])
    return sys.modules[name]


def helpers_of(plugin: Path) -> dict[Path, Path]:
    """The user's modules that a loaded plugin imports, by their paths from an import root."""
    name, found = _module_name(plugin.read_bytes()), {}
    for module, file in imported_by(name)[0]:
        if module != name:
            depth = module.count(".") + (file.stem == "__init__")
            found[file.relative_to(file.parents[depth])] = file
    return found


def _module_name(source: bytes) -> str:
    return f"hetbench_local_{hashlib.sha256(source).hexdigest()[:16]}"


def _load_other_language(path: Path) -> ModuleType:
    """By the entry point in the group `hetbench.loaders` that is named after the file's suffix."""
    for loader in entry_points(group="hetbench.loaders", name=path.suffix[1:].lower()):
        return loader.load()(path)
    raise UserError(
        f"plugins: {path} is not a Python file. For a file in R, install R and then the plugin "
        "hetbench-r: pip install ./plugins/hetbench-r"
    )


def _is_outdated(file: Path, text: bytes, folder: Path) -> bool:
    """Whether it was edited, or the next plugin has a helper of the same name."""
    rival = folder / file.name
    return not file.is_file() or any(f.read_bytes() != text for f in (file, rival) if f.is_file())


def _forget_all() -> None:
    for name, (file, _) in _helpers.items():
        sys.modules.pop(name, None)
        # Bytecode is checked by time and size alone, and can miss a quick edit.
        Path(importlib.util.cache_from_source(str(file))).unlink(missing_ok=True)
    _helpers.clear()


def _execute(name: str, path: Path, source: bytes) -> None:
    spec = importlib.util.spec_from_file_location(name, path.resolve())
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    importlib.invalidate_caches()
    try:
        exec(compile(source, str(path), "exec"), vars(module))
    except (Exception, SystemExit) as error:
        del sys.modules[name]
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        place = f", line {lines[-1]}" if lines else ""
        raise UserError(
            f"The plugin {path}{place} could not be loaded. {type(error).__name__}: {error}"
        ) from None
