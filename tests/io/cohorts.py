"""Small tables for the reader's tests."""

import numpy as np
import pandas as pd

from hetbench.components.data.files import Files
from tests.conftest import ROOT

CASES = ROOT / "tests" / "cases"
GENES = [f"GN{k}" for k in range(1, 7)]


def cohort_table(seed=0, n=80, genes=6, effect=0.0):
    """Noise genes, but for the first, whose log hazard ratio per standard deviation is `effect`."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(n, genes))
    death, end = rng.exponential(900, n) / np.exp(effect * z[:, 0]), rng.uniform(0, 3000, n)
    ids = pd.Index([f"K{seed}-{k:03d}x" for k in range(n)], name="id")
    table = pd.DataFrame((8 + z).round(3), ids, [f"GN{k}" for k in range(1, genes + 1)])
    table.insert(0, "time", np.ceil(np.minimum(death, end)))
    table.insert(1, "event", (death < end).astype(int))
    return table


def read(source, **settings):
    """From a path, or from objects."""
    given = {"path": str(source)} if isinstance(source, str | type(ROOT)) else {"tables": source}
    return Files(**given, **settings).load()


def counts(dataset):
    return (*dataset.cohort.x.shape, dataset.cohort.outcome.event.sum())


def roles(dataset):
    return {column: role for _, column, role, _ in dataset.roles}


def said(dataset):
    return "\n".join([*dataset.alerts, *dataset.details])


def assert_same(first, second):
    for name in ("samples", "features", "x"):
        np.testing.assert_array_equal(getattr(first, name), getattr(second, name))
    np.testing.assert_allclose(first.outcome.value, second.outcome.value)
    np.testing.assert_array_equal(first.outcome.status, second.outcome.status)
