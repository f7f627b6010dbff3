"""How often is a block said to add, if it is noise or a noisy copy, and if it has its own signal?

python -m tests.benchmarks.block_claims [COHORTS]

Age has an effect, and so has one feature of the block `signal`. The block `echo` follows that
feature loosely and has no effect of its own, so it adds to age but not to all else.
"""

import sys
import tempfile

import numpy as np
import pandas as pd

import hetbench

PATIENTS, FEATURES = 200, 10
BLOCKS = ("signal", "echo", "noise")
SETTINGS = (
    "experiment=evaluate", "model=block_net", "validation=kfold", "validation.folds=3",
    "replicates=2", "interval_splits=8", "baselines=[]", "metric=[concordance]",
    "analysis=block_value", "workers=1", "data.blocks={signal:signal,echo:echo,noise:noise}",
)  # fmt: skip


def simulate(rng):
    ids = pd.Index([f"K{k:03d}x" for k in range(PATIENTS)], name="id")
    genes = [f"GN{k}" for k in range(FEATURES)]
    x = {block: rng.standard_normal((PATIENTS, FEATURES)) for block in BLOCKS}
    x["echo"][:, 0] += x["signal"][:, 0]
    age = rng.standard_normal(PATIENTS)
    death = rng.exponential(np.exp(-0.5 * age - 0.8 * x["signal"][:, 0]))
    end = rng.uniform(0.5, 3, PATIENTS)
    samples = {"time": np.minimum(death, end), "event": 1 * (death < end), "age": 60 + 10 * age}
    tables = {block: pd.DataFrame(x[block], ids, genes) for block in BLOCKS}
    return tables | {"samples": pd.DataFrame(samples, ids)}


def main(cohorts):
    rng, tables = np.random.default_rng(0), []
    with tempfile.TemporaryDirectory() as output:
        for count in range(1, cohorts + 1):
            results = hetbench.run(*SETTINGS, f"output={output}", data=simulate(rng))
            tables.append(pd.read_csv(results.folder / "block_value.csv"))
            claims = pd.concat(tables).query("adds == 'yes'").groupby(["block", "added_to"]).size()
            print(f"Claims in {count} cohorts: {claims.to_dict()}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
