"""RNA-seq counts with batch effects, and their normalization, for hetbench."""

from pathlib import Path

from hetbench.api import hookimpl
from hetbench_rnaseq.counts import NegativeBinomial
from hetbench_rnaseq.normalization import LogCpm, Tmm


@hookimpl
def hetbench_components() -> list[type]:
    return [NegativeBinomial, LogCpm, Tmm]


@hookimpl
def hetbench_config_dir() -> Path:
    return Path(__file__).parent / "conf"
