"""The command `rerun`: repeat a sweep from its folder."""

import sys
from pathlib import Path

from hetbench.cli.commands import usage_of
from hetbench.config.options import Options
from hetbench.core.errors import UserError
from hetbench.running.rerun import rerun as run_again

_KEYS = ("data.path", "output", "workers")


def rerun(words: list[str], options: Options) -> int:
    settings = dict(word.partition("=")[::2] for word in words[1:])
    if not settings.keys() <= set(_KEYS) or not settings.get("workers", "1").isdigit():
        raise UserError(f"A rerun changes no setting. Usage: {usage_of('rerun')}")
    again = run_again(
        Path(words[0]).expanduser(),
        output=Path(settings.get("output") or "outputs/reruns").expanduser(),
        data_path=Path(settings["data.path"]).expanduser() if "data.path" in settings else None,
        workers=int(settings["workers"]) if "workers" in settings else None,
        quiet=False,
    )
    print(again.comparison, *again.remarks, sep="\n")
    print(f"\nReport   {again.results.folder / 'report.html'}", flush=True)
    for error in again.results.errors:
        print(f"Error: {error}", file=sys.stderr)
    return 0 if again.comparison.equal else 1
