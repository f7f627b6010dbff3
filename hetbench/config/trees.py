"""Settings as plain mappings and lists, whose items go by dotted keys such as data.keep.0."""

from collections.abc import Iterator
from typing import Any

from omegaconf import OmegaConf


def leaves(node: Any, key: str = "") -> Iterator[tuple[str, Any]]:
    """Each single value, after its key."""
    if not isinstance(node, dict | list):
        yield key, node
        return
    for name, inner in node.items() if isinstance(node, dict) else enumerate(node):
        yield from leaves(inner, f"{key}.{name}" if key else str(name))


def value_at(node: Any, key: str, default: Any = None) -> Any:
    for part in key.split("."):
        if isinstance(node, list):
            node = {str(index): item for index, item in enumerate(node)}
        if not isinstance(node, dict) or part not in node:
            return default
        node = node[part]
    return node


def as_yaml(tree: dict[str, Any]) -> str:
    return OmegaConf.to_yaml(tree)
