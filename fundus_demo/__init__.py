"""Optic disc and cup outlines, and the vertical cup-to-disc ratio, from a fundus photograph."""

import os

# These are read on import, so they have to come first.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")

from fundus_demo.core.errors import FundusError, ImageError, ReleaseError
from fundus_demo.measures.segmentation import Segmentation
from fundus_demo.pipeline.analysis import COLUMNS, TEXT_COLUMNS, Analysis
from fundus_demo.pipeline.analyzer import Analyzer
from fundus_demo.release.sources import download_weights

__all__ = [
    "COLUMNS",
    "TEXT_COLUMNS",
    "Analysis",
    "Analyzer",
    "FundusError",
    "ImageError",
    "ReleaseError",
    "Segmentation",
    "download_weights",
]
