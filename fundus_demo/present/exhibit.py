"""One photograph as the page and the report hold it: its analysis and small pictures, without the full pixels."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from fundus_demo.core.photograph import Eye, Turn
from fundus_demo.files.images import read_photograph
from fundus_demo.measures.segmentation import Segmentation
from fundus_demo.pipeline.analysis import Analysis
from fundus_demo.pipeline.analyzer import Analyzer
from fundus_demo.present import drawing


@dataclass(frozen=True, eq=False)
class Exhibit:
    path: Path
    analysis: Analysis
    overview: drawing.Canvas
    close_up: drawing.Canvas | None

    @classmethod
    def open(cls, analyzer: Analyzer, path: Path, turn: Turn = 0) -> Self:
        photograph = read_photograph(path)
        analysis = analyzer.analyze(photograph, turn=turn)
        pixels = photograph.turned(turn).pixels
        return cls(path, analysis, drawing.overview(pixels, analysis), drawing.close_up(pixels, analysis))

    @property
    def name(self) -> str:
        return self.path.name

    def told(self, eye: Eye, mm_per_px: float | None) -> Self:
        return replace(self, analysis=self.analysis.told(eye, mm_per_px))

    def corrected(self, correction: Segmentation | None) -> Self:
        """None undoes a correction."""
        analysis = self.analysis.corrected(correction)
        close_up = self.close_up or drawing.close_up(read_photograph(self.path).turned(analysis.turn).pixels, analysis)
        return replace(self, analysis=analysis, close_up=close_up)
