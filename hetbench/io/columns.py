"""The role of each column that describes samples, from its name and from how its values compare
with those of the features around it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy import ndarray

from hetbench.core.errors import SettingError
from hetbench.io.genes import match_features
from hetbench.io.hints import Hint, looks_like_symbol
from hetbench.io.request import Decision, Request, Role
from hetbench.io.table import NUMBER, Table, has_fractions

GROUPS = {
    Role.STUDY: ("study", "studyid", "cohort", "dataset"),
    Role.BATCH: ("batch", "batchid"),
    Role.PATIENT: ("patient", "patientid", "subjectid", "uniquepatientid"),
}
_BY_HINT = {
    "outcome": Decision(Role.SET_ASIDE, "named like an outcome"),
    "id": Decision(Role.SET_ASIDE, "named like an id"),
    "summary": Decision(Role.SET_ASIDE, "named like a summary"),
    "clinical": Decision(Role.CLINICAL, "named like a fact at baseline"),
    "score": Decision(Role.OTHER, "named like a stored score"),
    "technical": Decision(Role.OTHER, "named like a fact about handling, treatment or grouping"),
}
FEATURE = Decision(Role.FEATURE, "numbers, like the other features")
KEPT = "named in data.keep"
ODD = "its values are unlike the features'"
_FEW_LEVELS = 12
_MOST_EXAMINED = 1000
_REFERENCE_COLUMNS = 200
# More odd columns than this are a second kind of feature, such as copy numbers.
_MOST_ODD = 60


def group_column(table: Table, role: Role, request: Request) -> int | None:
    """The column of studies, batches or patients."""
    if name := getattr(request.settings, role.value):
        return table.position_of(name)
    for position in (table.keys.index(key) for key in GROUPS[role] if key in table.keys):
        levels = len(set(table.labels(position).tolist()))
        if role is Role.PATIENT or levels < len(table) or len(table) < 10:  # or else it holds ids
            return position
    return None


def assign_columns(
    table: Table, taken: dict[int, Decision], holds_features: bool, request: Request
) -> list[Decision]:
    """A decision for each column. Those `taken` have theirs already."""
    decided = _by_settings(table, taken, holds_features, request)
    if holds_features:
        decided = _non_features(table, set(decided)) | decided
        return [decided.get(position, FEATURE) for position in range(len(table.headers))]
    return [decided.get(k) or _description(table, k) for k in range(len(table.headers))]


def _by_settings(
    table: Table, taken: dict[int, Decision], holds_features: bool, request: Request
) -> dict[int, Decision]:
    settings, decided = request.settings, {}
    kept = request.ledger.matching(table.headers, settings.keep)
    for column in kept:
        numeric = holds_features and not table.holds_words(column)
        decided[column] = Decision(Role.FEATURE if numeric else Role.CLINICAL, KEPT)
    if holds_features and request.known_features:
        found = match_features(request.known_features, table.headers)
        decided |= dict.fromkeys(found[found >= 0].tolist(), Decision(Role.FEATURE, "the model's"))
    for name in (*(settings.covariates or ()), *request.known_covariates):
        if (position := table.position_of(name)) is None:
            continue
        is_outcome = position in taken and taken[position].role in (
            Role.TIME,
            Role.EVENT,
            Role.OUTCOME,
        )
        named_so = table.hints.get(position) == Hint("outcome", True) and request.needs_outcome
        if is_outcome or (named_so and position not in kept):
            remedy = "" if is_outcome else f" If it was known at baseline, add data.keep=[{name}]."
            raise SettingError(
                "covariates",
                settings.covariates,
                f"{name} is {'the' if is_outcome else 'named like an'} outcome, so a model that "
                f"knew it would seem to predict well. Leave it out.{remedy}",
            )
        reason = KEPT if position in kept else "named in data.covariates"
        decided[position] = Decision(Role.CLINICAL, reason)
    # A column of batches, say, may be a covariate as well.
    return decided | {k: v for k, v in taken.items() if k not in decided or v.role not in GROUPS}


def _description(table: Table, position: int) -> Decision:
    """The role of a column that is no feature."""
    if not table.headers[position]:
        return Decision(Role.SET_ASIDE, "it has no name")
    if not any(table.labels(position)):
        return Decision(Role.SET_ASIDE, "it is empty")
    if table.holds_dates(position):
        return Decision(Role.SET_ASIDE, "it holds dates")
    if suggestion := table.hints.get(position):
        return _BY_HINT[suggestion.kind]
    return Decision(Role.OTHER, "not known to be a fact at baseline")


def _non_features(table: Table, decided: set[int]) -> dict[int, Decision]:
    """Among the columns of a table of features, those that are something else."""
    found, numeric = {}, []
    for position, header in enumerate(table.headers):
        if position in decided:
            continue
        suggestion = table.hints.get(position)
        if not header or (suggestion and suggestion.sure) or _is_categorical(table, position):
            found[position] = _description(table, position)
        else:
            numeric.append(position)
    crowd = _Crowd(table, numeric, described=len(found))
    examined = [
        position
        for position in numeric
        if len(numeric) <= _MOST_EXAMINED
        or position in table.hints
        or crowd.name_stands_out(position)
    ]
    odd = {}
    for position in examined[: 2 * _MOST_EXAMINED]:
        if (profile := _Profile.of(table, position)) and crowd.is_odd(position, profile):
            if position in table.hints or not profile.levels:
                found[position] = _description(table, position)
            elif profile.counts_rows:
                odd[position] = Decision(Role.SET_ASIDE, "it numbers the rows")
            else:
                odd[position] = Decision(Role.OTHER, ODD)
    return found | odd if len(odd) <= _MOST_ODD else found


def _is_categorical(table: Table, position: int) -> bool:
    """A measurement with a stray word is a feature with a mistake; codes with one are classes."""
    if table.numbers(position) is not None:
        return False
    cells = table.labels(position).tolist()
    codes = set(filter(NUMBER.fullmatch, cells))
    few_codes = len(codes) <= min(_FEW_LEVELS, len(cells) / 4)
    return few_codes or table.holds_words(position) or _named_clinical(table, position)


def _named_clinical(table: Table, position: int) -> bool:
    return position in table.hints and not looks_like_symbol(table.headers[position])


@dataclass(frozen=True, eq=False)
class _Profile:
    """A column's known values, in the order of the file."""

    values: ndarray

    @classmethod
    def of(cls, table: Table, position: int) -> "_Profile | None":
        values = table.numbers(position)
        return None if values is None else cls(values[np.isfinite(values)].astype(float))

    @cached_property
    def levels(self) -> int:
        return len(np.unique(self.values))

    @cached_property
    def whole(self) -> bool:
        return not has_fractions(self.values)

    @property
    def graded(self) -> bool:
        return self.levels > min(_FEW_LEVELS, len(self.values) / 2)

    @property
    def indicator(self) -> bool:
        """Like a mutation, a genotype or a copy number."""
        return self.whole and bool(np.abs(self.values).max() <= 2)

    @property
    def sparse(self) -> bool:
        """Like a gene that is seldom detected."""
        return bool(np.mean(self.values == 0) >= 0.5)

    @property
    def counts_rows(self) -> bool:
        if not (self.whole and self.levels == len(self.values) >= 10):
            return False
        steps = np.diff(self.values)
        return bool(
            np.ptp(self.values) < 1.2 * self.levels or abs(np.sign(steps).sum()) == len(steps)
        )


class _Crowd:
    """What the features of a table are like, to tell the columns that do not belong among them."""

    def __init__(self, table: Table, numeric: list[int], described: int) -> None:
        self.table = table
        plain = [position for position in numeric if position not in table.hints]
        sample = plain[:: len(plain) // _REFERENCE_COLUMNS + 1]
        profiles = {k: own for k in sample if (own := _Profile.of(table, k)) and own.levels > 1}
        self.symbols = _share([looks_like_symbol(table.headers[k]) for k in profiles]) >= 0.7
        features = len(plain) * len(profiles) / max(len(sample), 1)
        self.is_clinical_export = described > max(10, features)
        self.members = {k: own for k, own in profiles.items() if not self.name_stands_out(k)}
        members = list(self.members.values())
        self.counters = len(members) > 2 and _share([own.counts_rows for own in members]) > 0.5
        self.indicators = _share([own.indicator for own in members]) >= 0.8
        self.graded = _share([own.graded for own in members]) >= 0.95
        whole = _share([own.whole for own in members if own.graded])
        self.counts = whole >= 0.8
        self.fractions = whole <= 0.25 and any(own.graded for own in members)

    def name_stands_out(self, position: int) -> bool:
        among_others = self.symbols or self.is_clinical_export
        return among_others and not looks_like_symbol(self.table.headers[position])

    def is_odd(self, position: int, profile: _Profile) -> bool:
        """No single sign is enough: a gene may be called T, and a true feature may be extreme."""
        suggestion, worded = self.table.hints.get(position), self.name_stands_out(position)
        if worded and (suggestion or self.is_clinical_export or not profile.levels):
            return True
        if suggestion and not self.members:  # there are no features for it to be like
            return suggestion.kind != "score"
        if len(profile.values) < 10 or profile.levels < 2:
            return False
        if profile.counts_rows and not self.counters:
            return True
        other_numbers = self.fractions if profile.whole else self.counts
        other_grain = self.indicators if profile.graded else self.graded
        if suggestion:
            return (other_numbers and (profile.levels <= 2 or not profile.sparse)) or other_grain
        if profile.indicator or profile.sparse:
            return False
        if worded:
            return other_numbers or other_grain or self._lies_apart(position, profile)
        is_code = profile.whole and other_numbers
        return is_code and (not profile.graded or self._lies_apart(position, profile))

    def _lies_apart(self, position: int, profile: _Profile) -> bool:
        others = [own.values for k, own in self.members.items() if k != position]
        if not others:
            return False
        low, high = min(map(np.min, others)), max(map(np.max, others))
        return not low <= np.median(profile.values) <= high


def _share(verdicts: list[bool]) -> float:
    return sum(verdicts) / max(len(verdicts), 1)
