"""One photograph as the page and the report hold it: its analysis and small pictures, without the full pixels."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from fundus_demo.files.images import read_photograph
from fundus_demo.measures.segmentation import Segmentation
from fundus_demo.pipeline.analysis import Analysis
from fundus_demo.pipeline.analyzer import Analyzer
from fundus_demo.present import drawing


@dataclass(frozen=True, eq=False)
class Exhibit:
    """`found` is the analysis before the user changed anything."""

    path: Path
    found: Analysis
    analysis: Analysis
    overview: drawing.Canvas
    close_up: drawing.Canvas | None

    @classmethod
    def open(cls, analyzer: Analyzer, path: Path) -> Self:
        photograph = read_photograph(path)
        analysis = analyzer.analyze(photograph)
        pixels = photograph.pixels
        return cls(path, analysis, analysis, drawing.overview(pixels, analysis), drawing.close_up(pixels, analysis))

    @property
    def name(self) -> str:
        return self.path.name

    def told(self, eye: str, mm_per_px: float | None) -> Self:
        """With the user's word on the eye and the scale. Where they give none, what was found holds."""
        analysis = replace(self.analysis, eye=self.found.eye, mm_per_px=mm_per_px or self.found.mm_per_px)
        for side in ("left", "right"):
            analysis = replace(analysis, eye=side) if eye == side else analysis
        return replace(self, analysis=analysis)

    def corrected(self, correction: Segmentation | None) -> Self:
        """None undoes a correction."""
        analysis = self.found.corrected(correction) if correction else self.found
        close_up = self.close_up or drawing.close_up(read_photograph(self.path).pixels, analysis)
        case = replace(self, analysis=analysis, close_up=close_up)
        return case.told(self.analysis.eye, self.analysis.mm_per_px)
