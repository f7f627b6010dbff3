"""python -m tests.benchmarks [NAME ...] prints the rows of the table in docs/performance.md."""

import os
import sys
from importlib import import_module
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

from tests.benchmarks.harness import BENCHMARKS

for path in sorted(Path(__file__).parent.glob("bench_*.py")):
    import_module(f"tests.benchmarks.{path.stem}")
print("| Work | Peer | Peer's time | hetbench | Speed-up |\n|---|---|---|---|---|")
for name in sys.argv[1:] or BENCHMARKS:
    if name not in BENCHMARKS:
        sys.exit(f"There is no benchmark {name}. Choose from {', '.join(BENCHMARKS)}.")
    for row in BENCHMARKS[name]():
        print(row, flush=True)
