"""What the bridge adds to a small fit: python plugins/hetbench-r/tests/bench_bridge.py

The R functions do next to nothing, so the time is that of carrying the data there and back.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
from hetbench_r.files import load

from hetbench.testing import example_cohort

SCRIPT = "fit <- function(x, y) 1\npredict <- function(model, x) x[, 1]\n"
REPEATS = 100


def main():
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "idle.R").write_text(SCRIPT)
        model, rng = load(Path(folder, "idle.R")).method(), np.random.default_rng(0)
    for n, features in ((100, 50), (100, 1000), (400, 7000)):
        cohort = example_cohort(n=n, features=features)
        model.fit(cohort, rng)
        start = time.process_time()
        for _ in range(REPEATS):
            model.fit(cohort, rng).score(cohort)
        each = (time.process_time() - start) / REPEATS
        print(f"{n} × {features:,}: {1000 * each:.1f} ms per fit and prediction")


if __name__ == "__main__":
    main()
