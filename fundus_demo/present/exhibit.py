"""One photograph as the page and the report hold it: its analysis and small pictures."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

from fundus_demo.core.geometry import Pixels
from fundus_demo.core.photograph import Turn
from fundus_demo.files.dates import read_date
from fundus_demo.files.images import read_photograph
from fundus_demo.pipeline.analysis import Analysis
from fundus_demo.pipeline.analyzer import Analyzer
from fundus_demo.pipeline.canvas import Canvas
from fundus_demo.present import drawing


@dataclass(frozen=True, eq=False)
class Exhibit:
    """`pixels` are the picture that the outlines are on, so after any turn. `date` is that of its capture.

    Example:
        >>> exhibit = Exhibit.open(analyzer, Path("eye.jpg"))
        >>> outlined(exhibit.close_up, exhibit.analysis.measured)
    """

    name: str
    pixels: Pixels = field(repr=False)
    analysis: Analysis
    person: str | None = None
    date: str | None = None

    @classmethod
    def open(cls, analyzer: Analyzer, path: Path, turn: Turn = 0) -> Self:
        photograph, day = read_photograph(path), read_date(path)
        analysis = analyzer.analyze(photograph, turn=turn)
        return cls(path.name, photograph.turned(turn).pixels, analysis, date=day.isoformat() if day else None)

    @cached_property
    def overview(self) -> Canvas:
        return drawing.overview(self.pixels, self.analysis)

    @cached_property
    def close_up(self) -> Canvas | None:
        return drawing.close_up(self.pixels, self.analysis)
