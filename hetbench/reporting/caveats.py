"""What to know before reading a sweep's numbers, with each point made once."""

import re
from collections.abc import Iterable

from hetbench.core.errors import counted, some
from hetbench.core.sweep import Sweep

# A remark on one file or data set, as in `In a.csv: ...` or `Outcome in a.csv: ...`.
_ABOUT = re.compile(r"(?:In|\w+ in) (\S+)[:,] ")
_NAME = "\0"


def caveats(sweep: Sweep) -> list[str]:
    """Without the notes on how the data were read."""
    notes = set(sweep.manifest.data_notes)
    return merged(line for line in sweep.manifest.caveats if line not in notes)


def merged(lines: Iterable[str]) -> list[str]:
    """Lines that differ only in the file or data set that they name become one."""
    named: dict[str, dict[str, None]] = {}
    for line in lines:
        name = match[1] if (match := _ABOUT.match(line)) else ""
        pattern = re.sub(rf"(?<=[Ii]n ){re.escape(name)}(?=[:,] )", _NAME, line) if name else line
        named.setdefault(pattern, {})[name] = None
    return [
        pattern.replace(_NAME, some(names, 20), 1).replace(
            _NAME, "each" if len(names) > 1 else some(names)
        )
        for pattern, names in named.items()
    ]


def missing_intervals(sweep: Sweep) -> list[str]:
    """One line per reason, with what its rows have in common."""
    summary, lines = sweep.summary, []
    if "ci_note" not in summary:  # made by an earlier version
        return []
    keys = [key for key in [*sweep.varying, "estimator", "metric"] if summary[key].nunique() > 1]
    for note, rows in summary.groupby("ci_note", sort=False):
        if note and summary["ci_low"].isna().all() and len(set(summary["ci_note"]) - {""}) == 1:
            lines.append(f"There are no intervals: {note}.")
        elif note:
            shared = {key: rows[key].iloc[0] for key in keys if rows[key].nunique() == 1}
            which = f" ({sweep.words.arm(shared)})" if shared else ""
            lines.append(f"No interval for {counted(len(rows), 'estimate')}{which}: {note}.")
    return lines
