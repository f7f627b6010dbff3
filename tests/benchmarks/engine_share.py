"""The share of a sweep's CPU time that is spent outside its components.

python -m tests.benchmarks.engine_share [OVERRIDE ...]
"""

import signal
import sys
import tempfile
import time
from collections import Counter
from traceback import walk_stack

import hetbench

SWEEP = ("experiment=centers_signal", "generator.signal=0.1,0.25,0.4")


def main(*overrides):
    seconds, last = Counter(), [time.process_time()]

    def sample(_, frame):
        # Compiled code holds signals back, so each sample counts for all the time since the last.
        modules = [own.f_globals.get("__name__", "") for own, _ in walk_stack(frame)]
        inside = any(name.startswith("hetbench.components") for name in modules)
        seconds[inside] += time.process_time() - last[0]
        last[0] = time.process_time()

    signal.signal(signal.SIGPROF, sample)
    signal.setitimer(signal.ITIMER_PROF, 0.005, 0.005)
    with tempfile.TemporaryDirectory() as folder:
        hetbench.run(*(overrides or SWEEP), "workers=1", f"output={folder}")
    signal.setitimer(signal.ITIMER_PROF, 0)
    print(f"{seconds[False] / seconds.total():.1%} of {seconds.total():.0f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
