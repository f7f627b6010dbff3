"""What the user has said about the files, and what the reader has to say in return."""

from dataclasses import dataclass, field
from typing import Any

from hetbench.core.errors import some


@dataclass(frozen=True)
class Request:
    settings: Any
    needs_outcome: bool = True
    known_features: frozenset[str] = frozenset()
    remarks: list[str] = field(default_factory=list)  # may be shared, so they name no patient
    details: list[str] = field(default_factory=list)  # only for `hetbench check`

    def remark(self, text: str, samples: object = None) -> None:
        self.remarks.append(text)
        self.details.append(text if samples is None else f"{text} ({some(samples)})")  # type: ignore[arg-type]
