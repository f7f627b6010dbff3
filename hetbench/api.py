"""Everything that a plugin needs. Other modules may change; these names will not."""

from hetbench.components.metrics.follow_up import weighted_by_study
from hetbench.components.models.linear import LinearFit
from hetbench.core.cohort import TIMED, Cohort, Dataset, Draw, Outcome, Truth, numbered
from hetbench.core.component import (
    Bounds,
    Count,
    Folds,
    Fraction,
    NonNegative,
    Positive,
    Share,
    component,
)
from hetbench.core.errors import FitFailed, Inapplicable, SettingError, Undefined, UserError, note
from hetbench.core.estimates import average, average_held_out
from hetbench.core.follow_up import supported_horizon
from hetbench.core.hooks import hookimpl
from hetbench.core.plotting import color, facets, legend, panels
from hetbench.core.portable import portable
from hetbench.core.prediction import Prediction, Signature
from hetbench.core.protocols import AtTest, Fit, Transform, Tune
from hetbench.core.resampling import Split, Test
from hetbench.core.streams import Streams
from hetbench.core.sweep import Finding, Job, Manifest, Sweep

__all__ = [
    "TIMED", "AtTest", "Bounds", "Cohort", "Count", "Dataset", "Draw", "Finding", "Fit",
    "FitFailed", "Folds", "Fraction", "Inapplicable", "Job", "LinearFit", "Manifest", "NonNegative",
    "Outcome",
    "Positive", "Prediction", "SettingError", "Share", "Signature", "Split", "Streams", "Sweep",
    "Test", "Transform", "Truth", "Tune", "Undefined", "UserError", "average", "average_held_out",
    "color", "component", "facets", "hookimpl", "legend", "note", "numbered", "panels", "portable",
    "supported_horizon", "weighted_by_study",
]  # fmt: skip
