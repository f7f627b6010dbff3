"""Does `which_validation`, fitted to one draw, rank the biases as direct simulation does?

python -m tests.benchmarks.lookalike_ranking [DRAWS]
"""

import sys
import tempfile
from pathlib import Path

import pandas as pd

import hetbench
from tests.benchmarks.harness import save

POPULATION = (
    "data=none",
    "generator=latent_batch",
    "generator.n=240",
    "generator.centers=3",
    "generator.features=300",
    "generator.informative=20",
    "generator.signal=1",
    "generator.center_share=0.2",
    "generator.center_effects=0.4",
    "generator.concordance=0.7",
)


def biases(results):
    return results.tables["validation_ranking"].set_index(["truth", "method"])["bias"]


def main(draws=3):
    with tempfile.TemporaryDirectory() as folder:
        study = ("experiment=which_validation", f"output={folder}", "validation.samples=10")
        direct = hetbench.run(*study, *POPULATION, "replicates=200")
        table = {"direct": biases(direct)}
        for draw in range(int(draws)):
            path = save(direct.sweep.draw(0, draw).train["study"], Path(folder, "draw.csv"))
            table[f"draw {draw}"] = biases(hetbench.run(*study, "data=files", f"data.path={path}"))
    for truth, own in pd.DataFrame(table).groupby("truth"):
        print(own.sort_values("direct").round(3))
        print(truth, "rank correlations:", own.corr("spearman")["direct"][1:].round(2).tolist())


if __name__ == "__main__":
    main(*sys.argv[1:])
