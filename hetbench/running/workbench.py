"""What one command has loaded: its components and its data. It turns jobs into plans."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from hetbench.config.building import build_workflow
from hetbench.core.errors import UserError
from hetbench.core.job import Job
from hetbench.core.registry import Registry
from hetbench.core.sweep import Sweep
from hetbench.engine.execution import Executor
from hetbench.engine.final_fit import Visit, final_fit, revisit
from hetbench.engine.plan import Plan, make_plan
from hetbench.engine.store import Store
from hetbench.engine.supply import Source, Sources
from hetbench.running.frozen_jobs import adapted

# Sweeps saved by hetbench 0.1 have longer digests of their data, made in another way.
_DIGEST_LENGTH = 24


@dataclass(frozen=True)
class Workbench:
    registry: Registry
    sources: Sources = field(default_factory=Sources)

    def plan(self, jobs: list[Job]) -> Plan:
        try:
            jobs = adapted(jobs, self.registry)
            return make_plan([build_workflow(job, self.registry) for job in jobs], self.sources)
        except SystemExit as error:
            raise UserError(
                f"A plugin called exit({error.code!r}) while the sweep was being checked. "
                "It should raise a UserError with the reason instead."
            ) from None

    def attach(self, sweep: Sweep) -> Sweep:
        """The sweep, able to give its analyses the cohorts and the final fits."""
        return replace(
            sweep, source_of=self._source, fit_of=self._final_fit, revisitor=self._revisit
        )

    def _source(self, job: Job) -> Source:
        source = self.sources.of(build_workflow(job, self.registry))
        if len(job.data_digest) == _DIGEST_LENGTH:
            unchanged = job.data_digest == source.digest
        else:
            unchanged = job.features == len(next(iter(source.draw(0).train.values())).features)
        if not unchanged:
            raise UserError("the data have changed since this sweep was run; run it again")
        return source

    def _final_fit(self, job: Job) -> Any:
        return final_fit(*self._again(job))

    def _revisit(self, job: Job, work: Visit, final: bool) -> Any:
        return revisit(*self._again(job), work, final)

    def _again(self, job: Job) -> tuple[Plan, Executor]:
        self._source(job)
        return self.plan([job]), Executor(time_limit=job.config.get("fit_timeout"))


def output_of(config: dict[str, Any]) -> Path:
    return Path(config["output"]).expanduser()


def store_for(config: dict[str, Any]) -> Store:
    return Store(output_of(config), config.get("recompute", False))


def executor_for(config: dict[str, Any], workers: int) -> Executor:
    return Executor(
        workers,
        config["executor"]["backend"],
        config["executor"].get("address"),
        config.get("fit_timeout"),
        thrifty=config["workers"] is None,
    )
