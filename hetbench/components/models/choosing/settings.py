"""Change one setting, wherever in a tree of components it is."""

from collections.abc import Iterator
from dataclasses import fields, replace
from numbers import Integral, Real
from typing import Annotated, Any, NamedTuple, get_args, get_origin

from hetbench.core.component import components_within, settings_of, with_parts, without_none
from hetbench.core.contracts import Component
from hetbench.core.errors import SettingError, UserError, some, suggest

_SCALARS: dict[Any, tuple[type, str]] = {
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    bool: (bool, "true or false"),
}


class Address(NamedTuple):
    """`owner` counts the tree's components. `parameter` is that of an estimator in the field."""

    owner: int
    field: str
    parameter: str | None = None


def find_setting(root: Component, key: str) -> Address:
    """`key` is a setting's name or, if several components have it, COMPONENT.NAME."""
    known = dict(_addresses(root))
    found = [name for name in known if f".{name}".endswith(f".{key}")]
    if len(found) > 1:
        raise UserError(f"several components have a setting {key}. Write one of {some(found)}.")
    if not found:
        names = dict.fromkeys(name if "." in key else name.partition(".")[2] for name in known)
        raise UserError(
            f"the model has no setting {key}. {suggest(key, names)} To tune a preprocessing step, "
            "put it within the model: model.model.first=[STEP]."
        )
    return known[found[0]]


def with_settings(root: Any, settings: dict[Address, Any]) -> Any:
    """A copy of the tree. A component gets its new values at once, as one may need another."""
    position = -1

    def visit(part: Any) -> Any:
        nonlocal position
        position += 1
        own = {address: value for address, value in settings.items() if address.owner == position}
        part = with_parts(part, visit)
        changes: dict[str, Any] = {}
        for (_, field, parameter), value in own.items():
            if parameter is None:
                _require_type(part, field, value)
            else:
                from sklearn.base import clone

                estimator = changes.get(field, getattr(part, field))
                value = clone(estimator).set_params(**{parameter: value})
            changes[field] = value
        return replace(part, **changes) if changes else part

    return visit(root)


def _require_type(owner: Component, field: str, value: Any) -> None:
    """A grid's values have not been through the configuration's conversions."""
    annotation = settings_of(type(owner))[field]
    required = without_none(annotation)
    if value is None and required is not annotation:
        return
    plain = get_args(required)[0] if get_origin(required) is Annotated else required
    accepted, wanted = _SCALARS.get(plain, (object, ""))
    if not isinstance(value, accepted):
        raise SettingError(field, value, f"must be {wanted}.")


def _addresses(root: Component) -> Iterator[tuple[str, Address]]:
    """Under COMPONENT.NAME. A second component of one name is COMPONENT_2."""
    seen: list[str] = []
    for owner, part in enumerate(components_within(root)):
        seen.append(part.component_name)
        count = seen.count(part.component_name)
        prefix = part.component_name if count == 1 else f"{part.component_name}_{count}"
        for field in fields(part):
            value = getattr(part, field.name)
            if hasattr(value, "get_params"):  # scikit-learn's convention
                for parameter in value.get_params():
                    yield f"{prefix}.{parameter}", Address(owner, field.name, parameter)
            elif not _holds_components(value):
                yield f"{prefix}.{field.name}", Address(owner, field.name)


def _holds_components(value: Any) -> bool:
    items = value.values() if isinstance(value, dict) else value
    return any(
        isinstance(item, Component)
        for item in (items if isinstance(value, dict | tuple) else [value])
    )
