"""What do the intervals cost? CPU seconds of a whole `evaluate` command, warm, on one worker.

python -m tests.benchmarks.coverage_cost DATA_FOLDER [OTHER_HETBENCH_COMMAND]

The other command, such as an earlier release's, is timed on the same data.
"""

import resource
import subprocess
import sys
import tempfile


def cpu_seconds(command, *overrides):
    with tempfile.TemporaryDirectory() as output:
        words = ["experiment=evaluate", "data=files", "workers=1", f"output={output}", *overrides]
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run([*command, *words], check=True, stdout=subprocess.DEVNULL)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main(folder, *other):
    ours, data = [sys.executable, "-m", "hetbench"], f"data.path={folder}"
    cpu_seconds(ours, data, "replicates=1", "interval_splits=1")  # compiles
    total = cpu_seconds(ours, data)
    print(f"With intervals: {total:.1f} s")
    print(f"Without: {cpu_seconds(ours, data, 'interval_splits=0'):.1f} s")
    if other:
        cpu_seconds(other, data, "replicates=1")
        theirs = cpu_seconds(other, data)
        print(f"{' '.join(other)}: {theirs:.1f} s. Ratio: {total / theirs:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
