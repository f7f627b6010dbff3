"""Write a finding's files, and make its section of the page."""

import base64
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from hetbench.core.plotting import styled
from hetbench.core.sweep import Finding
from hetbench.core.words import Words
from hetbench.reporting.cells import Table
from hetbench.reporting.tables import write_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PNG_DPI = 170
_PIXELS_PER_INCH = 110
_MOST_ROWS_UNFOLDED = 40


@dataclass(frozen=True)
class Picture:
    file: str
    source: str  # the file's content, as an image's `src`
    width: int
    height: int


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    text: str = ""
    table: Table | None = None
    picture: Picture | None = None
    folded: bool = False  # the table opens on a click
    private: bool = False
    paragraphs: list[str] = field(default_factory=list)
    downloads: list[str] = field(default_factory=list)  # further files, which stay local

    @property
    def files(self) -> list[str]:
        return [part.file for part in (self.table, self.picture) if part and part.file]


def write_section(finding: Finding, folder: Path, words: Words) -> Section:
    name = re.sub(r"[^\w.-]", "_", finding.name)
    table = picture = None
    if finding.table is not None:
        write_csv(finding.table, folder / f"{name}.csv")
        shown = finding.table if finding.shown is None else finding.shown
        table = Table.of(shown, words, f"{name}.csv")
    if finding.figure is not None:
        picture = _write_figure(finding.figure, folder, f"figures/{name}.svg")
    for file, text in finding.local_files.items():
        path = folder / Path(file).name
        if not (path.suffix == ".json" and path.exists()):  # a saved model may be in use
            path.write_text(text, encoding="utf-8")
    return Section(
        name,
        finding.title,
        finding.text,
        table,
        picture,
        folded=picture is not None or finding.display == "folded" or _is_detail(table),
        private=finding.private,
        downloads=[Path(file).name for file in finding.local_files],
    )


def _is_detail(table: Table | None) -> bool:
    """A long table is for looking things up, unless it gives verdicts."""
    if table is None or any(column.is_verdict for column in table.columns):
        return False
    return table.length > _MOST_ROWS_UNFOLDED


def _write_figure(figure: "Figure", folder: Path, file: str) -> Picture:
    path = folder / file
    path.parent.mkdir(exist_ok=True)
    with styled():
        # Left to itself, savefig would draw the whole figure once more to lay it out.
        if layout := figure.get_layout_engine():
            layout.execute(figure)
            figure.set_layout_engine(None)
        figure.savefig(path, metadata={"Date": None, "Creator": None})
        figure.savefig(path.with_suffix(".png"), dpi=_PNG_DPI, pil_kwargs={"compress_level": 1})
    source = f"data:image/svg+xml;base64,{base64.b64encode(path.read_bytes()).decode()}"
    width, height = (round(inches * _PIXELS_PER_INCH) for inches in figure.get_size_inches())
    return Picture(file, source, width, height)
