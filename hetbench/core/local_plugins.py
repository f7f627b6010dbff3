"""Plugins that are a single file, named in `plugins=[...]`."""

import hashlib
import importlib.util
import sys
import traceback
from pathlib import Path
from types import ModuleType

from hetbench.core.errors import UserError


def load_file(path: Path) -> ModuleType:
    """Import the file under a name that changes with its contents."""
    import cloudpickle

    if not path.is_file():
        raise UserError(f"plugins: there is no file {path}.")
    source = path.read_bytes()
    name = f"hetbench_local_{hashlib.sha256(source).hexdigest()[:16]}"
    if name not in sys.modules:
        spec = importlib.util.spec_from_file_location(name, path.resolve())
        if spec is None:
            raise UserError(f"plugins: {path} is not a Python file.")
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        try:
            # Bytecode is checked by time and size alone, and can miss a quick edit.
            exec(compile(source, str(path), "exec"), vars(module))
        except Exception as error:
            del sys.modules[name]
            lines = [
                frame.lineno
                for frame in traceback.extract_tb(error.__traceback__)
                if frame.filename == str(path)
            ]
            place = f", line {lines[-1]}" if lines else ""
            raise UserError(
                f"The plugin {path}{place} could not be loaded. {type(error).__name__}: {error}"
            ) from None
        # Workers, perhaps on other machines, cannot import it.
        cloudpickle.register_pickle_by_value(module)
    return sys.modules[name]
