"""What the user has said about the files, and what the reader has to say in return."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from hetbench.core.errors import some

if TYPE_CHECKING:
    from hetbench.components.data.files import Files


@dataclass(frozen=True)
class Request:
    settings: "Files"
    needs_outcome: bool = True
    known_features: frozenset[str] = frozenset()
    remarks: list[str] = field(default_factory=list)  # may be shared, so they name no patient
    details: list[str] = field(default_factory=list)  # only for `hetbench check`

    def remark(self, text: str, samples: object = None) -> None:
        self.remarks.append(text)
        self.details.append(text if samples is None else f"{text} ({some(samples)})")  # type: ignore[arg-type]
