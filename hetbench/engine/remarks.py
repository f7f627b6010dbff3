"""A plan's remarks for readers: in words, and with what each is about."""

from collections.abc import Iterable

from hetbench.core.errors import counted
from hetbench.core.job import Job
from hetbench.core.words import Words, listed


def placed(remarks: Iterable[tuple[str, Iterable[str]]]) -> list[str]:
    """From pairs of a place, such as a cohort, and its remarks: each remark once. One that does
    not hold everywhere says where it does."""
    everywhere, places = set(), dict[str, dict[str, None]]()
    for place, lines in remarks:
        everywhere.add(place)
        for line in filter(None, lines):
            places.setdefault(line, {})[place] = None
    return [
        line if everywhere == set(own) or "" in own else f"In {listed(own)}: {line}"
        for line, own in places.items()
    ]


def on_leaks(jobs: list[Job]) -> list[str]:
    if not (leaking := [job for job in jobs if job.leak]):
        return []
    words = Words.of_jobs(jobs)
    names = dict.fromkeys(words.value("validation", job.labels["validation"]) for job in leaking)
    return [
        "Leak: where the model is tuned only once, on the whole cohort, the test samples have "
        f"influenced it. So those estimates are optimistic. This concerns {listed(names)}."
    ]


def on_skips(refusals: list[tuple[Job, str]], every: list[Job]) -> list[str]:
    """One line per reason, with what sets its jobs apart from `every` other.

    A refusal begins with what it is about, as in `validation=cross_study needs two studies.`
    """
    words, usual = Words.of_jobs(every), _shared_labels(every)
    by_reason: dict[str, list[tuple[str, Job]]] = {}
    for job, refusal in refusals:
        subject, _, reason = refusal.partition(" ")
        by_reason.setdefault(reason, []).append((subject, job))
    lines = []
    for reason, refused in by_reason.items():
        subjects = {subject: _in_words(subject, job, words) for subject, job in refused}
        labels = {
            key: value
            for key, value in _shared_labels([job for _, job in refused]).items()
            if key not in usual and f"{key}={value}" not in subjects
        }
        scope = f" ({which})" if (which := words.arm(labels)) else ""
        each = "each of " if len(subjects) > 1 else ""
        subject = each + listed(subjects.values())
        lines.append(f"{counted(len(refused), 'job')}{scope}: {subject} {reason}")
    return lines


def _in_words(subject: str, job: Job, words: Words) -> str:
    kind, _, name = subject.partition("=")
    return words.value(kind, name) if job.labels.get(kind) == name else subject


def _shared_labels(jobs: list[Job]) -> dict[str, object]:
    labels = jobs[0].labels.items()
    return {key: value for key, value in labels if all(j.labels[key] == value for j in jobs)}
