"""Digests of source code, so that no cache outlives the code that filled it."""

import hashlib
import re
import sys
from functools import cache
from pathlib import Path

_IMPORT = re.compile(
    r"^\s*(?:from\s+([\w.]+)\s+import\s+(\([^)]*\)|.*)|import\s+([\w.]+))", re.MULTILINE
)


@cache
def source_digest(module: str) -> str:
    """Digest an imported module and all that it imports, however deeply, from its own package."""
    start = Path(str(sys.modules[module].__file__))
    depth = module.count(".") + (start.stem == "__init__")
    root, package = start.parents[depth], module.partition(".")[0]
    found, pending = {start}, [start]
    while pending:
        new = _imported_files(pending.pop(), root, package) - found
        found |= new
        pending += new
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(found))).hexdigest()[:16]


@cache
def _imported_files(path: Path, root: Path, package: str) -> frozenset[Path]:
    targets: list[Path] = []
    for origin, names, plain in _IMPORT.findall(path.read_text(encoding="utf-8")):
        dotted = (origin or plain).lstrip(".")
        level = len(origin or plain) - len(dotted)
        if level or dotted.partition(".")[0] == package:
            base = (path.parents[level - 1] if level else root).joinpath(*dotted.split("."))
            targets += [base, *(base / name for name in re.findall(r"\w+", names))]
    files = [file for t in targets for file in (t.with_suffix(".py"), t / "__init__.py")]
    # The package's own front page imports everything, and computes nothing.
    return frozenset(f for f in files if f.is_file() and f != root / "hetbench" / "__init__.py")
