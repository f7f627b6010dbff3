"""From a scorecard's command to each design's jobs: the baselines' and the method's."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from hetbench.config.building import Builder
from hetbench.config.composition import compose_sweep
from hetbench.config.designs import QUICK, Design, key_of, names_in, size_in
from hetbench.config.options import Options
from hetbench.core.errors import UserError
from hetbench.core.job import OPTIONS, Job, varying_labels
from hetbench.core.plotting import label
from hetbench.core.registry import OWN_STEPS
from hetbench.core.sweep import SCORECARD
from hetbench.core.words import OWN_STEPS_LABEL, Words, listed

_KINDS = ("model", "preprocessor", "validation")
_OWN_KEYS = ("size", "design")
_REFUSED_KEYS = ("experiment", "analysis", "hydra")
# Without the experiment's sweep, which is over the baselines' settings and not the method's.
_UNSWEPT = "hydra.sweeper.params=null"


@dataclass(frozen=True)
class Request:
    """`method` holds the overrides that choose and set the method, and `others` the rest."""

    kind: str
    size: str
    designs: list[str]
    method: list[str]
    others: list[str]


@dataclass(frozen=True)
class Entries:
    """One design's jobs. Each is labelled with its `design`, its `side` (`method` or `baseline`),
    its `entry` (the name of that method or baseline) and the `condition` under which it runs."""

    method: list[Job]
    baselines: list[Job]
    remarks: list[str] = field(default_factory=list)


def read_request(words: list[str]) -> Request:
    given = {key_of(word): word for word in words}
    for key, word in given.items():
        if key.startswith(_REFUSED_KEYS):
            raise UserError(f"A scorecard sets {key} itself. Leave {word} out.")
    kinds = [kind for kind in _KINDS if kind in given]
    if len(kinds) != 1:
        raise UserError(
            "Name the method with exactly one of model=, preprocessor= and validation=; the papers "
            "supply the rest. Steps that belong to a model are written model.first=[a,b]."
        )
    method = [word for key, word in given.items() if _is_under(key, kinds[0])]
    return Request(
        kind=kinds[0],
        size=size_in(given["size"]) if "size" in given else QUICK,
        designs=names_in(given["design"]) if "design" in given else [],
        method=method,
        others=[word for key, word in given.items() if key not in _OWN_KEYS and word not in method],
    )


def compose_entries(name: str, design: Design, request: Request, options: Options) -> Entries:
    """The method's jobs are the first baseline's, with the method in its place. So they meet the
    same draws, splits and other components."""
    kind, shares = request.kind, design.terms(request.kind).shares
    latest = {key_of(word): word for word in [*design.command(kind, request.size), *request.others]}
    try:
        paper = compose_sweep(list(latest.values()), options)
    except UserError as error:
        remedy = "Choose the designs that a setting suits with design=..."
        raise UserError(f"In the design {name}: {error} {remedy}") from None
    around = [word for key, word in latest.items() if not _is_under(key, kind)]
    own = compose_sweep([*around, _UNSWEPT, "baselines=[]", *request.method], options).jobs
    varying = [key for key in _varying(paper.jobs) if not _is_under(key, kind)]
    baselines, templates = [], dict[str, Job]()
    for job, entry in zip(paper.jobs, _entry_names(paper.jobs, kind), strict=True):
        condition = " ".join(_terms(job, varying)) or "default"
        baselines.append(_labelled(job, name, "baseline", entry, condition))
        templates.setdefault(condition, job)
    method, remarks = [], paper.remarks
    for entry, job in dict(zip(_entry_names(own, kind), own, strict=True)).items():
        for condition, template in templates.items():
            node = job.config[kind]
            shared = _shared(node, template.config[kind], shares, kind, options)
            remarks += [_on_equal_terms(name, entry, template, kind, key) for key in shared]
            substitute = replace(
                template,
                labels=template.labels | {kind: job.labels[kind]},
                config=template.config | {kind: node | shared},
            )
            method.append(_labelled(substitute, name, "method", entry, condition))
    return Entries(method, baselines, list(dict.fromkeys(remarks)))


def _on_equal_terms(design: str, entry: str, baseline: Job, kind: str, setting: str) -> str:
    words, key, values = Words(), f"{kind}.{setting}", baseline.config[kind][setting]
    if key == OWN_STEPS_LABEL:
        key = "preprocessor"
    return (
        f"For equal terms in the {design.replace('_', ' ')} design, {entry} gets the same "
        f"{words.key(key)} as {words.value(kind, baseline.labels[kind])}: "
        f"{listed(words.value(key, value) for value in values)}."
    )


def _shared(
    node: dict[str, Any], baseline: dict[str, Any], settings: list[str], kind: str, options: Options
) -> dict[str, Any]:
    """Those of the baseline's settings that the method has but leaves empty. The baseline's steps
    go before the method's own, unless these overlap, as for the paper's other methods."""
    # A filter could take away the very features that the truth names.
    if not settings or "truth" in Builder(options.registry).build(kind, node, kind).needs:
        return {}
    shared = {key: baseline[key] for key in settings if key in node and not node[key]}
    if OWN_STEPS in settings and baseline[OWN_STEPS].keys().isdisjoint(node[OWN_STEPS]):
        shared[OWN_STEPS] = baseline[OWN_STEPS] | node[OWN_STEPS]
    return shared


def _labelled(job: Job, design: str, side: str, entry: str, condition: str) -> Job:
    labels = {"design": design, "side": side, "entry": entry, "condition": condition}
    labels |= {key: job.labels[key] for key in OPTIONS}
    return replace(job, labels=labels, purpose=SCORECARD, named_metrics=[])


def _entry_names(jobs: list[Job], kind: str) -> list[str]:
    settings = [key for key in _varying(jobs) if key.startswith(f"{kind}.")]
    return [" ".join([job.labels[kind], *_terms(job, settings)]) for job in jobs]


def _varying(jobs: list[Job]) -> list[str]:
    """The swept keys. A model's own steps only follow from its name, unless nothing else varies."""
    keys = varying_labels(jobs)
    return [key for key in keys if key != OWN_STEPS_LABEL or "model" not in keys]


def _terms(job: Job, keys: Iterable[str]) -> list[str]:
    values = {key.rpartition(".")[2]: job.labels[key] for key in keys}
    return [f"{key}={label(value)}" for key, value in values.items() if value is not None]


def _is_under(key: str, kind: str) -> bool:
    return key.partition(".")[0] == kind
