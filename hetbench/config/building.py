"""From a job's resolved configuration to its tree of components."""

from collections.abc import Mapping
from typing import Any

from hetbench.config.shapes import TARGET, class_of, required_settings, shapes_of
from hetbench.core.checking import Origin
from hetbench.core.contracts import Analysis, Component, Data, Recorder
from hetbench.core.effort import repeats
from hetbench.core.errors import SettingError, UserError
from hetbench.core.job import Job
from hetbench.core.pipeline import Pipeline
from hetbench.core.registry import COMPONENT, OBJECT, OWN_STEPS, Registry, nodes_in
from hetbench.core.workflow import Workflow


class Builder:
    """Builds components, and remembers where in the configuration each came from."""

    def __init__(self, registry: Registry, labels: Mapping[str, Any] | None = None) -> None:
        self._registry, self._labels = registry, labels or {}
        self.origins: dict[int, Origin] = {}

    def build(self, kind: str, node: Any, key: str) -> Any:
        """What `node`, found under `key`, describes. Any component in it is of this `kind`."""
        if isinstance(node, list):
            return [self.build(kind, item, f"{key}.{index}") for index, item in enumerate(node)]
        if not isinstance(node, dict):
            return node
        if OBJECT in node:
            return self._object(node[OBJECT], key)
        if TARGET in node:
            return _instantiate(node, key)
        if not kind or COMPONENT not in node:
            return {name: self.build(kind, item, f"{key}.{name}") for name, item in node.items()}
        settings = {name: item for name, item in node.items() if name != COMPONENT}
        first = settings.pop(OWN_STEPS, None) if kind == "model" else None
        cls = class_of(node, kind, key, self._registry)
        for name in set(required_settings(cls)) - settings.keys():
            raise UserError(f"{kind}={node[COMPONENT]} needs a value: add {key}.{name}=...")
        for name, item in settings.items():
            settings[name] = self.build(shapes_of(cls)[name].kind, item, f"{key}.{name}")
        try:
            built = cls(**settings)
        except SettingError as error:
            raise error.under(key) from None
        self.origins[id(built)] = Origin(key, self._labels.get(key) or node[COMPONENT])
        steps = self.build_all("preprocessor", first or {}, f"{key}.{OWN_STEPS}")
        return Pipeline(steps=tuple(steps.values()), model=built) if steps else built

    def build_all(self, kind: str, node: Mapping[str, Any], key: str) -> dict[str, Any]:
        """Each component of an option that may be a chain or a set, under its key."""
        return {at: self.build(kind, inner, at) for at, inner in nodes_in(node, key)}

    def _object(self, name: str, key: str) -> Any:
        if name not in self._registry.objects:
            raise UserError(f"{key} was a Python object. Call hetbench.run with it again.")
        return self._registry.objects[name]


def build_workflow(job: Job, registry: Registry) -> Workflow:
    config, builder = job.config, Builder(registry, job.labels)
    data = build_data(job, registry)
    generator = builder.build("generator", config["generator"], "generator")
    if ("data" in generator.needs) != (data is not None):
        raise UserError(_mismatch(generator, data))
    steps = builder.build_all("preprocessor", config["preprocessor"], "preprocessor")
    model = builder.build("model", config["model"], "model")
    metrics = builder.build_all("metric", config["metric"], "metric")
    names = {k: k.rpartition(".")[2] if "." in k else m.component_name for k, m in metrics.items()}
    scoring = {names[key]: metric for key, metric in metrics.items()}
    recorded = tables_read(job, registry) | ({"choices"} & set(model.provides))
    for name in sorted(recorded - {"scores", *scoring}):
        scoring[name] = builder.build("metric", {COMPONENT: name}, f"metric.{name}")
    return Workflow(
        data=data,
        generator=generator,
        recipe=Pipeline(steps=tuple(steps.values()), model=model),
        validation=builder.build("validation", config["validation"], "validation"),
        metrics={name: m for name, m in scoring.items() if not isinstance(m, Recorder)},
        recorders={name: m for name, m in scoring.items() if isinstance(m, Recorder)},
        seed=config["seed"],
        replicates=repeats(config, "replicates"),
        named_metrics=frozenset(names[key] for key in job.named_metrics),
        interval_splits=repeats(config, "interval_splits"),
        origins=builder.origins,
        job=job,
    )


def build_data(job: Job, registry: Registry) -> Any:
    """None for `data=none`."""
    node = job.config["data"]
    return None if node[COMPONENT] == "none" else Builder(registry).build("data", node, "data")


def build_analyses(job: Job, registry: Registry) -> dict[str, Analysis]:
    return Builder(registry).build_all("analysis", job.config["analysis"], "analysis")


def tables_read(job: Job, registry: Registry) -> set[str]:
    """What the analyses need stored: `scores`, or the tables of recorders."""
    return {name for analysis in build_analyses(job, registry).values() for name in analysis.reads}


def _mismatch(generator: Component, data: Data | None) -> str:
    if data is None:
        return (
            f"generator={generator.component_name} needs a cohort. Add data=files data.path=FOLDER."
        )
    return (
        f"generator={generator.component_name} simulates its own samples and would ignore "
        f"data={data.component_name}. To study that cohort, add experiment=evaluate."
    )


def _instantiate(node: dict[str, Any], key: str) -> Any:
    from hydra.errors import InstantiationException
    from hydra.utils import instantiate

    try:
        return instantiate(node, _convert_="all")
    except InstantiationException as error:
        reason = str(error.__cause__ or error).partition("\n")[0]
        key = key.removesuffix(".estimator")
        raise UserError(f"{key}._target_={node[TARGET]}: cannot be built: {reason}") from None
