"""What tells a sweep's jobs apart in its tables and figures."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from hetbench.config.grid import Draft
from hetbench.config.names import label_of, list_name
from hetbench.config.shapes import is_component
from hetbench.config.trees import value_at
from hetbench.core.job import Job
from hetbench.core.registry import COMPONENT, OWN_STEPS, nodes_in
from hetbench.core.words import OWN_STEPS_LABEL


def labels_of(draft: Draft, config: dict[str, Any], keys: list[str]) -> dict[str, Any]:
    """The option chosen for each group among `keys`, and the value of each other key."""
    labels = {}
    for key in keys:
        if key in draft.selection.choices:
            labels[key] = draft.selection.choices[key]
            continue
        given = draft.assigned.get(key)
        value = value_at(config, key, default=given)
        if _holds_components(value) and isinstance(given, str | list):
            value = label_of(given) if isinstance(given, str) else list_name(given)
        labels[key] = str(value) if isinstance(value, list | dict) else value
    return labels


def _holds_components(value: Any) -> bool:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return is_component(value) or any(map(_holds_components, items))


def with_own_steps(jobs: list[Job]) -> list[Job]:
    """Label the jobs by their models' own steps, if the models differ in them. Otherwise a model
    could seem better than another only because its features are filtered differently."""
    steps = [[node for _, node in nodes_in(job.config["model"][OWN_STEPS], "")] for job in jobs]
    contested = _contested_settings(jobs, steps)
    texts = ["+".join(_step_text(node, contested) for node in own) or "none" for own in steps]
    if len(set(texts)) == 1:
        return jobs
    return [
        replace(job, labels=job.labels | {OWN_STEPS_LABEL: text})
        for job, text in zip(jobs, texts, strict=True)
    ]


def _contested_settings(jobs: list[Job], steps: list[list[Any]]) -> set[tuple[str, str]]:
    """Each (step, setting) that differs between jobs whose other labels are the same."""
    values = defaultdict(set)
    for job, own in zip(jobs, steps, strict=True):
        rest = repr([v for key, v in job.labels.items() if key not in ("model", OWN_STEPS_LABEL)])
        for node in own:
            for setting, value in node.items():
                values[node[COMPONENT], setting, rest].add(repr(value))
    return {(step, setting) for (step, setting, _), seen in values.items() if len(seen) > 1}


def _step_text(node: Any, contested: set[tuple[str, str]]) -> str:
    name = node[COMPONENT]
    shown = [f"{key}={value}" for key, value in node.items() if (name, key) in contested]
    return f"{name}({', '.join(shown)})" if shown else name
