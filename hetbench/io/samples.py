"""Which of a matrix's samples can be used, and the study, batch and patient of each."""

import numpy as np
from numpy import ndarray

from hetbench.core.errors import UserError, counted, some
from hetbench.io.covariates import tidy_levels
from hetbench.io.ids import is_off_target, tcga_patients
from hetbench.io.layout import Layout
from hetbench.io.outcomes import MAIN, Outcomes
from hetbench.io.request import Role

Groups = dict[Role, ndarray]
_NOTABLE_LOSS = 0.1


class _Selection:
    """The samples still in use. Each that leaves is counted, with the reason."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.ids = layout, layout.matrix.samples
        self.usable = np.ones(len(self.ids), dtype=bool)
        self.losses: list[str] = []

    def leave_out(self, rows: ndarray, why: str) -> None:
        if (rows := rows & self.usable).any():
            self.usable[rows] = False
            self.record(self.layout.matrix.table.name, self.ids[rows].tolist(), "sample", why)

    def record(self, table: str, names: list[str], noun: str, why: str) -> None:
        ledger, loss = self.layout.request.ledger, f"{counted(len(names), noun)} {why}"
        self.losses.append(loss)
        ledger.remark(f"Left out of {self.layout.name}: {loss}.", names)
        ledger.assign(table, loss, Role.LEFT_OUT, "a sample needs features and one outcome")


def choose_samples(layout: Layout, outcomes: Outcomes, groups: Groups) -> ndarray:
    """The indices of the usable samples, sorted by study and id, so that no result depends on
    their order in a file."""
    sheet, settings, selection = layout.sheets[0], layout.request.settings, _Selection(layout)
    ids, usable, (value, status) = selection.ids, selection.usable, outcomes.endpoints[MAIN]
    selection.leave_out(sheet.rows < 0, f"not found in {sheet.table.name}")
    matched = set(sheet.ids[sheet.rows[usable]].tolist())
    if alone := sorted(set(sheet.ids.tolist()) - matched - {""}):
        selection.record(sheet.table.name, alone, "row", f"of {sheet.table.name} without features")
    selection.leave_out(is_off_target(ids), "not from a primary tumor")
    _leave_out_incomplete(selection)
    if outcomes.kind == "timed":
        _require_both_groups(sheet.table.name, value[usable], status[usable])
    selection.leave_out(np.isnan(status), "without an outcome")
    selection.leave_out(np.isnan(value) & (status == 0), "without a follow-up time")
    timed = outcomes.kind == "timed"
    selection.leave_out(np.isnan(value), "without the event's time" if timed else "without a value")
    if timed and settings.negative_times == "drop":
        selection.leave_out(value < 0, "with a negative time")
    if timed and (negative := usable & (value < 0)).any():
        raise UserError(
            f"{sheet.table.name}: the time is negative for {some(np.unique(ids[negative]))}. "
            "Correct it, or add data.negative_times=drop."
        )
    if (nameless := usable & (ids == "")).any():
        raise UserError(
            f"{sheet.table.name}: the id is empty for {counted(nameless.sum(), 'sample')}. "
            "Fill it in, or name another column with data.id=..."
        )
    study = groups.get(Role.STUDY, np.full(len(ids), ""))
    repeats = _repeats(np.char.add(np.char.add(study, "\n"), ids), usable)
    if repeats.any() and settings.repeated_samples == "refuse":
        raise UserError(
            f"{layout.matrix.table.name}: the ids {some(np.unique(ids[repeats]))} appear more than "
            "once. Give each sample its own id, or keep the first with data.repeated_samples=first."
        )
    selection.leave_out(repeats, "with an earlier one's id")
    if usable.sum() < 2:
        raise UserError(
            f"{layout.name}: only {usable.sum()} samples have both features and an outcome. "
            f"Left out: {'; '.join(selection.losses) or 'none'}."
        )
    chosen = np.flatnonzero(usable)
    return chosen[np.lexsort((ids[chosen], tidy_levels(study[chosen])))]


def _leave_out_incomplete(selection: _Selection) -> None:
    """A patient needs every block."""
    layout, before = selection.layout, selection.usable.sum()
    for block in layout.blocks:
        selection.leave_out(block.rows < 0, f"not found in {block.matrix.table.name}")
    if (lost := before - selection.usable.sum()) > _NOTABLE_LOSS * before:
        smallest = min(layout.blocks, key=lambda block: np.sum(block.rows >= 0))
        layout.request.ledger.alert(
            f"{layout.name}: {lost:,} of {before:,} samples lack a block, most often "
            f"{smallest.name}, and were left out. To keep them, name fewer in data.blocks."
        )


def _require_both_groups(name: str, time: ndarray, status: ndarray) -> None:
    """Cells left empty for most survivors, or most deaths, would leave a cohort that never was."""
    known = ~np.isnan(time + status)
    for group, rows in (("censored samples", status == 0), ("samples with the event", status > 0)):
        if 2 * (lost := np.sum(rows & ~known)) > rows.sum():
            raise UserError(
                f"{name}: {lost:,} of the {rows.sum():,} {group} have no time, and would be lost. "
                "If their times are in another column, name the event's time with data.time=... "
                "and the survivors' with data.censored_time=..."
            )
    if known.any() and not known.all() and (status[known] > 0).all():
        raise UserError(
            f"{name}: {counted(np.sum(~known), 'sample')} lack a time or a status, and all the "
            "others had an event. Give censored patients their follow-up time and the status 0, "
            "or remove those rows."
        )


def _repeats(names: ndarray, usable: ndarray) -> ndarray:
    repeats = usable.copy()
    repeats[np.flatnonzero(usable)[np.unique(names[usable], return_index=True)[1]]] = False
    return repeats


def checked_groups(layout: Layout, groups: Groups, chosen: ndarray) -> Groups:
    """The labels of the chosen samples. There is always a patient; the others may be absent."""
    ids, sheet, checked = layout.matrix.samples[chosen], layout.sheets[0], {}
    for role in (Role.STUDY, Role.BATCH):
        if role not in groups or (blank := groups[role][chosen] == "").all():
            continue
        if blank.any():
            raise UserError(
                f"{layout.name}: {some(ids[blank], 3)} have no {role}. Fill it in, remove those "
                f"rows, or leave the column out with data.ignore=[{role}]."
            )
        checked[role] = tidy_levels(groups[role][chosen])
    if Role.PATIENT in groups:
        patients = np.where(groups[Role.PATIENT][chosen] == "", ids, groups[Role.PATIENT][chosen])
    elif (patients := tcga_patients(ids)) is None:
        patients = sheet.aligned(sheet.ids)[chosen]
    return checked | {Role.PATIENT: patients}
