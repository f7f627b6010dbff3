"""Mistakes in the YAML files that Hydra would let pass."""

from difflib import get_close_matches

from hetbench.config.options import OWN_GROUPS, PRIMARY
from hetbench.config.resolving import names_mentioned
from hetbench.config.session import Layer, Selection
from hetbench.core.component import KINDS
from hetbench.core.errors import UserError


def is_named_option(layer: Layer) -> bool:
    return "/" in layer.path and not layer.path.startswith(("experiment/", "hydra/"))


def standard_keys(selection: Selection) -> list[str]:
    """The keys that hetbench reads. Any other counts only if an interpolation refers to it."""
    for layer in selection.layers:
        if layer.path == PRIMARY:
            return [*layer.content, *KINDS, "executor", "hydra"]
    raise UserError(f"The file named by --config-name must list `{PRIMARY}` under `defaults:`.")


def check_files(selection: Selection) -> None:
    standard = standard_keys(selection)
    for layer in selection.layers:
        if layer.path.startswith("experiment/") and layer.package == "experiment":
            raise UserError(f"{layer.path}.yaml must begin with the line `# @package _global_`.")
        if layer.package:
            continue
        for key, value in layer.content.items():
            if key in OWN_GROUPS and not isinstance(value, dict):
                raise UserError(
                    f"{layer.path}.yaml: choose the {key} under `defaults:`, as in "
                    f"`- override /{key}: {value}`."
                )
    for path, key in unused_keys(selection):
        for meant in get_close_matches(key, standard, n=1, cutoff=0.8):
            raise UserError(f"{path}.yaml: there is no key {key}. Did you mean {meant}?")


def unused_keys(selection: Selection) -> list[tuple[str, str]]:
    """The files' own top-level keys that nothing refers to, each after its file."""
    standard = standard_keys(selection)
    own = [
        (layer.path, str(key))
        for layer in selection.layers
        if not layer.package
        for key in layer.content
        if key not in standard
    ]
    mentioned = names_mentioned([layer.content for layer in selection.layers]) if own else set()
    return [(path, key) for path, key in own if key not in mentioned]
