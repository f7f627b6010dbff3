from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from hetbench.components.analyses.discovery import scores
from hetbench.components.analyses.discovery.evidence import gather
from hetbench.components.analyses.export import saved_finding
from hetbench.components.analyses.jobs import clinical_job, is_baseline
from hetbench.components.analyses.naming import for_file_name, job_code
from hetbench.core.component import Size, component
from hetbench.core.contracts import Analysis
from hetbench.core.errors import FitFailed, UserError
from hetbench.core.registry import COMPONENT, nodes_in
from hetbench.core.sweep import Finding, Manifest, Sweep

_CHOOSERS = ("best_of", "tuned")


@component("analysis", "discovery")
class Discovery(Analysis):
    """For `best_of` or `tuned`: the honest score, every recipe's score, and the saved winner.

    refits: of the winner, to subsets of the patients, to see how stable its features are.
    """

    refits: Size = 50

    def check(self, manifest: Manifest) -> None:
        if not all(job.observed for job in manifest.jobs):
            raise UserError("analysis=discovery needs real cohorts. Add generator=observed.")
        if any(job.leak for job in manifest.jobs):
            raise UserError(
                "With tune=once the test samples help to choose the recipe, so the score is not "
                "honest. Choose another validation, such as study_or_kfold."
            )
        chosen = [job for job in manifest.jobs if not is_baseline(job)]
        # A model given as a Python object has no name here.
        if all(job.setting(f"model.{COMPONENT}") not in (*_CHOOSERS, None) for job in chosen):
            raise UserError(
                "discover needs recipes to choose from. List them with model=best_of "
                "model.candidates=[...] or, to score one recipe, use experiment=evaluate."
            )
        for job in chosen:
            steps = [node[COMPONENT] for _, node in nodes_in(job.config["preprocessor"], "")]
            if job.setting("genes") is not None and "gene_list" not in steps:
                raise UserError("genes=... needs the step gene_list: preprocessor=[...,gene_list].")
            named = job.setting(f"model.metric.{COMPONENT}")
            if not ({named} if named else {"concordance", "mse"}) & manifest.metrics.keys():
                raise UserError(
                    f"Recipes are compared by {named or 'concordance'}, which this sweep does not "
                    "score. Give metric=... and model.metric=... the same value."
                )

    def run(self, sweep: Sweep) -> Iterator[Finding]:
        jobs = [job for job, _ in sweep.by_job("choices") if not is_baseline(sweep.jobs[job])]
        for job in jobs:
            title = job_code(sweep, job)
            suffix = f"_{for_file_name(title)}" if len(jobs) > 1 else ""
            try:
                findings = list(self._findings(sweep, job, suffix))
            except FitFailed as failure:
                findings = [Finding("discovery" + suffix, "No winner", f"No fit: {failure}.")]
            for finding in findings:
                yield _titled(finding, title) if len(jobs) > 1 else finding

    def _findings(self, sweep: Sweep, job: int, suffix: str) -> Iterator[Finding]:
        from hetbench.components.analyses.discovery.findings import Discovered

        evidence = sweep.revisit(job, partial(gather, self.refits), final=True)
        metric, clinical = evidence.contest.metric.component_name, clinical_job(sweep, job)
        honest = scores.honest_scores(sweep, job, metric)
        rival = honest[:0] if clinical is None else scores.honest_scores(sweep, clinical, metric)
        lead = honest[:0]
        if clinical is not None and len(honest) and len(rival):
            lead = scores.lead_over(sweep, job, clinical, metric)
        title, frozen = sweep.manifest.metrics[metric].title, sweep.jobs[job].frozen
        found = Discovered(evidence, title, honest, rival, lead, frozen, sweep.words)
        for finding in filter(None, [found.scores(), found.recipes(), found.ties(), found.genes()]):
            yield replace(finding, name=finding.name + suffix)
        yield saved_finding("signature" + suffix, evidence.winner, evidence.model, frozen)


def _titled(finding: Finding, title: str) -> Finding:
    headline = [f"{title}: {line}" for line in finding.headline]
    return replace(finding, title=f"{finding.title} ({title})", headline=headline)
