"""The command `scorecard`: one method beside the papers' own."""

from hetbench.cli.sweep import show
from hetbench.config.options import Options
from hetbench.core.sweep import SCORECARD
from hetbench.running.scorecard import run_scorecard
from hetbench.running.sweep import Results


def scorecard(words: list[str], options: Options) -> int:
    results = run_scorecard(words, options, quiet=False)
    status = show(results)
    if isinstance(results, Results) and SCORECARD in results.tables:
        print(f"Verdicts {results.folder / SCORECARD}.csv")
    return status
