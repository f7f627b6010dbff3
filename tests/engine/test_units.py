"""Properties of cutting tasks and of shards, over seeded random sweeps and stores."""

from collections import Counter
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

from hetbench.core.job import Job
from hetbench.engine.plan import Plan, Planned
from hetbench.engine.store import Shard, Store
from hetbench.engine.tasks import missing_tasks


@pytest.fixture(params=range(30))
def rng(request):
    return np.random.default_rng(request.param)


def random_job(rng, key):
    return Planned(
        job=Job({}, {}, key),
        workflow=SimpleNamespace(replicates=int(rng.integers(1, 12))),
        recipe=SimpleNamespace(key=key),
        source_key=rng.choice(["a", "b", "c"]),
        validation_key=key,
        splits=int(rng.choice([1, 10, 26, 101])),
        cells=int(10 ** rng.uniform(2, 9)),
    )


def shard_of(planned, units, mark=0):
    rows = [
        {"replicate": unit // planned.parts, "split": split, "mark": mark}
        for unit in units
        for split in range(planned.splits)
        if split // planned.part_size == unit % planned.parts
    ]
    table = pa.Table.from_pylist(rows)
    return Shard(planned.job.key, units, {"scores": table, "recorded": table})


def random_units(rng, planned):
    return range(*sorted(rng.choice(planned.replicates * planned.parts + 1, 2, replace=False)))


def test_tasks_hold_each_missing_unit_once_and_one_family_each(rng, tmp_path):
    jobs, store = [random_job(rng, f"job{k}") for k in range(4)], Store(tmp_path)
    sources = {key: SimpleNamespace(family=key == "a") for key in "abc"}
    expected = Counter((job, unit) for job in jobs for unit in range(job.replicates * job.parts))
    for job in rng.choice(jobs, 4):
        store.write(shard := shard_of(job, random_units(rng, job)))
        expected -= Counter((job, unit) for unit in shard.units)
    tasks = missing_tasks(Plan(jobs, sources), store, workers=rng.integers(1, 30))
    cut = Counter((job, unit) for task in tasks for job, units in task.work for unit in units)
    assert cut == expected
    assert all(len({sources[key].family for key in task.source_keys}) == 1 for task in tasks)


def test_overlapping_shards_give_each_row_once_and_in_order(rng, tmp_path):
    job = random_job(rng, "job")
    whole = shard_of(job, range(job.replicates * job.parts))
    for shard in [*(shard_of(job, random_units(rng, job)) for _ in range(4)), whole]:
        Store(tmp_path).write(shard)
    assert Store(tmp_path).read(job, range(job.replicates)) == whole.tables["scores"]


def test_any_damage_to_any_table_makes_a_shard_missing(rng, tmp_path):
    Store(tmp_path).write(shard_of(random_job(rng, "job"), range(1)))
    assert Store(tmp_path).stored("job", 1).all()
    file = rng.choice(sorted(tmp_path.rglob("*.parquet")))
    content = bytearray(file.read_bytes())
    content[rng.integers(len(content))] ^= 1
    file.write_bytes(content) if rng.random() < 0.8 else file.unlink()
    assert not Store(tmp_path).stored("job", 1).any()


def test_recomputing_replaces_what_was_stored(tmp_path):
    job = random_job(np.random.default_rng(0), "job")
    Store(tmp_path).write(shard_of(job, range(2 * job.parts), mark=1))
    again = Store(tmp_path, recompute=True)
    assert not again.stored("job", 1).any()
    again.write(shard_of(job, range(job.parts), mark=2))
    assert set(Store(tmp_path).read(job, range(2))["mark"].to_pylist()) == {2}
