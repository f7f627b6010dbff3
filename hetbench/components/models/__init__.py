"""The models. `pipeline` is defined in core, since the engine looks inside it."""

from hetbench.core.pipeline import Pipeline

__all__ = ["Pipeline"]
