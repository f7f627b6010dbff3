"""`evaluate` on a biobank's and a methylation array's shape: time, progress and peak memory.

    python -m tests.benchmarks.large_cohorts FOLDER [--shape 500x450000] [--input csv] [KEY=VALUE]

By default it runs both shapes, from a Parquet file through the command line and from a DataFrame
in Python, which counts toward the main process's memory. FOLDER keeps the files, for the next run.
"""

import argparse
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

SHAPES = ["50000x3000", "500x450000"]


def cohort_frame(n, p, gaps=0.0):
    """Eight latent factors and noise; 30 features and age carry the signal. It makes no copy."""
    rng = np.random.default_rng(0)
    x, factors, loadings = np.empty((p, n)), rng.normal(size=(8, n)), rng.normal(0, 0.35, (p, 8))
    for part, own in zip(np.array_split(x, 100), np.array_split(loadings, 100), strict=True):
        part[:] = np.round(8 + own @ factors + rng.standard_normal(part.shape), 3)
    signal, age = x[:30].sum(axis=0), rng.normal(60, 10, n).round()
    for part in np.array_split(x, 100) if gaps else ():
        part[rng.random(part.shape) < gaps] = np.nan
    risk = (signal - signal.mean()) / signal.std() + (age - 60) / 30
    death, end = rng.exponential(60, n) / np.exp(risk), rng.exponential(90, n)
    ids = pd.Index([f"P{k:06d}" for k in range(n)], name="sample")
    frame = pd.DataFrame(x.T, ids, [f"cg{k:08d}" for k in range(p)], copy=False)
    frame["age"], frame["os_months"] = age, np.minimum(death, end).round(2) + 0.01
    frame["os_event"] = (death < end).astype(int)
    return frame


def saved(folder, n, p, gaps, suffix):
    """As people keep them: the longer side in rows, and the clinical data apart."""
    import pyarrow as pa
    from pyarrow import csv, parquet

    study = folder / f"{n}x{p}_{gaps}_{suffix}"
    if not (study / "samples.csv").exists():
        study.mkdir(parents=True, exist_ok=True)
        frame = cohort_frame(n, p, gaps)
        features = frame.iloc[:, :p] if n > p else frame.iloc[:, :p].T.rename_axis("probe")
        table = pa.Table.from_pandas(features.reset_index(), preserve_index=False)
        write = csv.write_csv if suffix == "csv" else parquet.write_table
        write(table, study / f"features.{suffix}")
        frame.iloc[:, p:].to_csv(study / "samples.csv")
    return study


def peak_memory(process):
    """Linux keeps the peak; elsewhere this is the present size."""
    status = Path(f"/proc/{process.pid}/status")
    lines = status.read_text().splitlines() if status.exists() else []
    peaks = [1024 * int(line.split()[1]) for line in lines if line.startswith("VmHWM")]
    return max(peaks, default=process.memory_info().rss)


def watch(command, matrix_bytes):
    """Run a command, and print its progress and what each of its processes took."""
    start, spoken, used = time.monotonic(), [0.0], {}
    main = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)

    def relay():
        for line in main.stderr:
            spoken.append(time.monotonic() - start)
            print(f"  {spoken[-1]:6.0f} s  {line.rstrip()[:200]}", flush=True)

    (listener := threading.Thread(target=relay)).start()
    while main.poll() is None:
        with suppress(psutil.Error, OSError):
            for process in (main, *main.children(recursive=True)):
                peak = max(peak_memory(process), used.get(process.pid, (0,))[0])
                used[process.pid] = peak, sum(process.cpu_times()[:2])
        time.sleep(0.2)
    listener.join()
    seconds = time.monotonic() - start
    silence = np.diff([*spoken, seconds]).max()
    print(f"  exit status {main.returncode} after {seconds:.0f} s; longest silence {silence:.0f} s")
    for pid, (peak, cpu) in used.items():
        if peak > 1e8:
            name, share = "main" if pid == main.pid else "child", peak / matrix_bytes
            print(f"  {name}: {cpu:.0f} s of CPU, {peak / 1e9:.2f} GB, {share:.2f} × the matrix")


def run(folder, shape, form, gaps, overrides):
    n, p = map(int, shape.split("x"))
    print(f"{n:,} × {p:,} from {form}", flush=True)
    imports = "import hetbench; from tests.benchmarks.large_cohorts import cohort_frame"
    with tempfile.TemporaryDirectory(dir=folder) as output:
        words = ["experiment=evaluate", f"output={output}", *overrides]
        if form == "frame":
            call = f"hetbench.run(*{words}, data=cohort_frame({n}, {p}, {gaps}))"
            command = [sys.executable, "-c", f"{imports}; assert not {call}.errors"]
        else:
            with ProcessPoolExecutor(1) as writer:  # which gives its memory back
                study = writer.submit(saved, folder, n, p, gaps, form).result()
            command = [sys.executable, "-m", "hetbench", *words, "data=files", f"data.path={study}"]
        watch(command, 8 * n * p)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--shape", action="append")
    parser.add_argument("--input", action="append", choices=["parquet", "csv", "frame"])
    parser.add_argument("--gaps", type=float, default=0.0, help="the share of missing values")
    options, overrides = parser.parse_known_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    for shape in options.shape or SHAPES:
        for form in options.input or ["parquet", "frame"]:
            run(options.folder.resolve(), shape, form, options.gaps, overrides)
