"""The command `reproduce`: all the papers' experiments, and one page about them."""

import sys
import textwrap

from hetbench.config.options import Options
from hetbench.running.reproduction import run_reproduction


def reproduce(words: list[str], options: Options) -> int:
    overview = run_reproduction(words, options, quiet=False)
    for paragraph in overview.answer:
        print(f"\n{textwrap.fill(paragraph, 100)}")
    print(f"\nReport   {overview.folder / 'report.html'}")
    print(f"Times    {overview.folder / 'experiments.csv'}", flush=True)
    errors = [f"{own.experiment}: {error}" for own in overview.outcomes for error in own.errors]
    for error in errors:
        print(f"Error: {error}", file=sys.stderr)
    return int(bool(errors))
