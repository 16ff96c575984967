"""Optic disc and cup outlines, and the vertical cup-to-disc ratio, from a fundus photograph."""

import os

# Read on import, so it has to come first.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from fundus_demo.analysis import Analysis
from fundus_demo.analyzer import Analyzer
from fundus_demo.errors import FundusError, ImageError, ReleaseError
from fundus_demo.segmentation import Segmentation

__all__ = ["Analysis", "Analyzer", "FundusError", "ImageError", "ReleaseError", "Segmentation"]
