"""Optic disc and cup outlines, and the vertical cup-to-disc ratio, from a fundus photograph."""

import os

# These are read on import, so they have to come first.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")

from fundus_demo.analysis import COLUMNS, TEXT_COLUMNS, Analysis
from fundus_demo.analyzer import Analyzer
from fundus_demo.errors import FundusError, ImageError, ReleaseError
from fundus_demo.segmentation import Segmentation
from fundus_demo.sources import download_weights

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
