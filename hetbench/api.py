"""Everything that a plugin needs. Other modules may change; these names will not."""

from hetbench.components.metrics.follow_up import weighted_by_study
from hetbench.components.models.adaptive_lasso import AdaptiveLasso
from hetbench.components.models.baseline import with_baseline_hazard
from hetbench.components.models.block_net import BlockNet
from hetbench.components.models.choosing.best_of import BestOf
from hetbench.components.models.choosing.tuned import Tuned
from hetbench.components.models.clinical import Clinical
from hetbench.components.models.cox import Cox
from hetbench.components.models.cox_boost import CoxBoost
from hetbench.components.models.elastic_net import ElasticNet
from hetbench.components.models.linear import LinearFit
from hetbench.components.models.mas_o_menos import MasOMenos
from hetbench.components.models.per_feature_cox import PerFeatureCox
from hetbench.components.models.study_average import StudyAverage
from hetbench.components.models.univariate_filter import UnivariateFilter
from hetbench.components.preprocessors.impute import Impute
from hetbench.components.preprocessors.standardize_features import StandardizeFeatures
from hetbench.components.preprocessors.univariate_screen import UnivariateScreen
from hetbench.core.checking import checked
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
from hetbench.core.contracts import (
    Analysis,
    AtTest,
    BatchedModel,
    Data,
    Fit,
    Generator,
    Metric,
    Model,
    Preprocessor,
    Recorder,
    Transform,
    Tune,
    Validation,
    computed,
)
from hetbench.core.errors import FitFailed, Inapplicable, SettingError, Undefined, UserError, note
from hetbench.core.follow_up import supported_horizon
from hetbench.core.hooks import hookimpl
from hetbench.core.inference.means import average, average_held_out
from hetbench.core.job import Job
from hetbench.core.pipeline import Pipeline
from hetbench.core.plotting import color, facets, legend, panels
from hetbench.core.portable import portable
from hetbench.core.prediction import Prediction, Signature
from hetbench.core.resampling import Split, Test, patients
from hetbench.core.streams import Streams
from hetbench.core.sweep import Finding, Manifest, Sweep

__all__ = [
    "TIMED", "AdaptiveLasso", "Analysis", "AtTest", "BatchedModel", "BestOf", "BlockNet", "Bounds",
    "Clinical", "Cohort", "Count", "Cox", "CoxBoost", "Data", "Dataset", "Draw", "ElasticNet",
    "Finding", "Fit", "FitFailed", "Folds", "Fraction", "Generator", "Impute", "Inapplicable",
    "Job", "LinearFit", "Manifest", "MasOMenos", "Metric", "Model", "NonNegative", "Outcome",
    "PerFeatureCox", "Pipeline", "Positive", "Prediction", "Preprocessor", "Recorder",
    "SettingError", "Share", "Signature", "Split", "StandardizeFeatures", "Streams", "StudyAverage",
    "Sweep", "Test", "Transform", "Truth", "Tune", "Tuned", "Undefined", "UnivariateFilter",
    "UnivariateScreen", "UserError", "Validation", "average", "average_held_out", "checked",
    "color", "component", "computed", "facets", "hookimpl", "legend", "note", "numbered", "panels",
    "patients", "portable", "supported_horizon", "weighted_by_study", "with_baseline_hazard",
]  # fmt: skip
