"""What the reader was asked for, and its ledger of what it decided."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

from hetbench.core.cohort import Assignment
from hetbench.core.errors import some
from hetbench.io.settings import Settings
from hetbench.io.table import simplified

_ROLE_WORDS = re.compile(
    r"(?<![a-z])(exp(rs?|ression)?|features?|samples?|clin(ical)?|pheno(type|data)?s?|surv(ival)?"
    r"|matrix|meta(data)?|p?data|counts?|genes?|eset|series|outcomes?|patients?|sheet\d*"
    r"|csv|tsv|txt|gz|bz2|xz|xlsx?|parquet|rda|rds|rdata|h5ad)(?![a-z])",
    re.IGNORECASE,
)


@lru_cache(maxsize=1 << 12)
def stem(name: str) -> str:
    """A table's name without the words that say what it holds: A for A_clinical.csv."""
    bare = _ROLE_WORDS.sub("", name.rpartition("/")[2]).strip("_:.- ")
    return "-".join(dict.fromkeys(re.split(r"[\s_:.-]+", bare))).strip("-")


class Role(StrEnum):
    # Of files
    USED = "used"
    NOT_USED = "not used"
    # Of rows
    LEFT_OUT = "left out"
    # Of columns
    ID = "id"
    TIME = "time"
    EVENT = "event"
    OUTCOME = "outcome"
    STUDY = "study"
    BATCH = "batch"
    PATIENT = "patient"
    FEATURE = "feature"
    CLINICAL = "clinical"  # a covariate of the clinical model
    OTHER = "other"  # a covariate that is used only where a setting names it
    SET_ASIDE = "set aside"  # no part of the cohort


class Decision(NamedTuple):
    role: Role
    reason: str


@dataclass
class Ledger:
    """`remarks` and `alerts` may be shared, so they name no patient; `details` may."""

    roles: dict[tuple[str, str], Assignment] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    details: list[str] = field(default_factory=list)
    alerts: list[str] = field(default_factory=list)
    patterns_met: set[str] = field(default_factory=set)

    def assign(self, table: str, column: str, role: Role, reason: str) -> None:
        """A later decision about a column replaces an earlier one."""
        self.roles[table, column] = Assignment(table, column, role.value, reason)

    def remark(self, text: str, samples: Iterable[object] | None = None) -> None:
        self.remarks.append(text)
        self.details.append(text if samples is None else f"{text} ({some(samples)})")

    def alert(self, text: str) -> None:
        """Something that the user must see before any result."""
        self.alerts.append(text)

    def matching(self, names: list[str], patterns: Iterable[str]) -> set[int]:
        """Which names the patterns of data.ignore or data.keep mean. `*` stands for any text."""
        found: set[int] = set()
        for pattern in map(str, patterns):
            own = [k for k, name in enumerate(names) if name == pattern]
            if not own and "*" in pattern:
                own = [k for k, name in enumerate(names) if fnmatchcase(name, pattern)]
            elif not own:
                key = simplified(pattern)
                own = [k for k, name in enumerate(names) if key and simplified(name) == key]
            if own:
                self.patterns_met.add(pattern)
            found.update(own)
        return found


@dataclass(frozen=True)
class Request:
    """Without `needs_outcome`, every sample is kept, in the order of its file; the features,
    covariates and blocks of a saved model may then be `known`."""

    settings: Settings
    needs_outcome: bool = True
    known_features: tuple[str, ...] = ()
    known_covariates: tuple[str, ...] = ()
    known_blocks: tuple[str, ...] = ()
    ledger: Ledger = field(default_factory=Ledger)
    study_key: str | None = None  # the entry of data.studies that `settings` includes

    def of_study(self, *names: str) -> "Request":
        """With the settings of the study that goes by one of these names, if it has its own."""
        keys = set(map(simplified, names))
        for key in self.settings.by_study():
            if simplified(key) in keys:
                return replace(self, settings=self.settings.of_study(key), study_key=key)
        return self

    def of_table(self, name: str) -> "Request":
        """With the settings of the study that a file or table is named after."""
        file = name.rpartition("/")[2]
        return self.of_study(file, file.split(".")[0], stem(file))
