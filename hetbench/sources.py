"""Digests of source code, so that no cache outlives the code that filled it."""

import hashlib
import re
import sys
from collections.abc import Iterator
from functools import cache
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

_IMPORT = re.compile(
    r"^[ \t]*(?:from\s+([\w.]+)\s+import\s+(\([^)]*\)|.*)|import\s+([\w., ]+))", re.MULTILINE
)


class _Module(NamedTuple):
    name: str
    path: Path


class _Text(NamedTuple):
    spec: ModuleSpec | None  # a reload replaces it
    digest: str
    imports: list[str]


_texts: dict[_Module, _Text] = {}
_settled: dict[str, str] = {}


def source_digest(name: str) -> str:
    """Digest a module and what it imports, however deeply: the files of its own package, of
    hetbench and of the user, and the versions of installed libraries."""
    if name in _settled:
        return _settled[name]
    modules, libraries = imported_by(name)
    texts = sorted(_text_of(module).digest for module in modules)
    digest = hashlib.sha256(repr((texts, sorted(map(_version_of, libraries)))).encode())
    # The user's own files may be edited and loaded again.
    if all(_is_installed(m.path) or _is_hetbench(m.name) for m in modules):
        _settled[name] = digest.hexdigest()[:16]
    return digest.hexdigest()[:16]


def imported_by(name: str) -> tuple[set[_Module], set[str]]:
    """The source files that a module rests on, itself included, and the libraries. To anything
    outside hetbench, each module of hetbench is a library."""
    package = name.partition(".")[0]
    found, libraries, pending, seen = set(), set(), [name], {name}
    while pending:
        top = (target := pending.pop()).partition(".")[0]
        # hetbench's front page computes nothing, and its libraries are in every key anyway.
        skipped = top in sys.stdlib_module_names or target == "hetbench"
        if skipped or (package == "hetbench" and top != package):
            continue
        if top == "hetbench":
            is_library = package != top
            libraries |= {target} if is_library else set()
        else:
            is_library = bool((root := _locate(top)) and _is_installed(root.path))
            libraries |= {top} if is_library else set()
        if (top == package or not is_library) and (module := _locate(target)):
            found.add(module)
            imports = set(_text_of(module).imports) - seen
            seen |= imports
            pending += imports
    return found, libraries


def _locate(name: str) -> _Module | None:
    """Without importing anything."""
    return _find_for_good(name) if _is_hetbench(name) else _find(name)


def _find(name: str) -> _Module | None:
    top, *rest = name.split(".")
    try:
        spec = find_spec(top)
    except (ImportError, ValueError):
        return None
    if spec is None:
        return None
    files = [] if rest else [Path(spec.origin or "")]
    for folder in (spec.submodule_search_locations or ()) if rest else ():
        base = Path(folder, *rest)
        files += [base.with_suffix(".py"), base / "__init__.py"]
    return next((_Module(name, file) for file in files if file.is_file()), None)


_find_for_good = cache(_find)


def _text_of(module: _Module) -> _Text:
    """A loaded module's text stays as it was first read, since that is the code that runs."""
    spec, known = getattr(sys.modules.get(module.name), "__spec__", None), _texts.get(module)
    unloaded = spec is None and not _is_hetbench(module.name)
    if known is None or known.spec is not spec or unloaded:
        content = module.path.read_bytes()
        imports = list(_imports_in(content.decode(errors="replace"), module))
        _texts[module] = _Text(spec, hashlib.sha256(content).hexdigest(), imports)
    return _texts[module]


def _imports_in(text: str, module: _Module) -> Iterator[str]:
    """Absolute names. What follows `from x import` may be a module, or may be found nowhere."""
    parts = module.name.split(".") + ["__init__"] * (module.path.stem == "__init__")
    for origin, names, plain in _IMPORT.findall(text):
        yield from (clause.split()[0] for clause in plain.split(",") if clause.strip())
        if origin:
            level = len(origin) - len(origin.lstrip("."))
            base = ".".join(filter(None, [*(parts[:-level] if level else []), origin[level:]]))
            yield base
            yield from (f"{base}.{name}" for name in re.findall(r"\w+", names))


def _is_hetbench(name: str) -> bool:
    return name.startswith("hetbench.")


def _is_installed(path: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts)


@cache
def _version_of(library: str) -> str:
    from importlib.metadata import version

    if _is_hetbench(library):
        return source_digest(library)
    return f"{library} {[version(name) for name in _distributions().get(library, ())]}"


@cache
def _distributions() -> dict[str, list[str]]:
    from importlib.metadata import packages_distributions

    return dict(packages_distributions())
