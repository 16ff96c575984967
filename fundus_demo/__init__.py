"""Optic disc and cup outlines, and the vertical cup-to-disc ratio, from a fundus photograph."""

import os
import sys
from pathlib import Path

# These are read on import, so they have to come first.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
# The command forks its workers, which is safe only while it has one thread.
if sys.orig_argv[1:3] == ["-m", "fundus_demo"] or any(Path(name).stem == "fundus-demo" for name in sys.argv[:1]):
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from fundus_demo.core.errors import FundusError, ImageError, ReleaseError
from fundus_demo.core.version import __version__
from fundus_demo.measures.segmentation import Segmentation
from fundus_demo.measures.values import Measures
from fundus_demo.pipeline.analysis import Analysis
from fundus_demo.pipeline.analyzer import Analyzer
from fundus_demo.pipeline.columns import COLUMNS, TEXT_COLUMNS
from fundus_demo.pipeline.comparison import Comparison
from fundus_demo.release.sources import download_weights
from fundus_demo.trust.flags import Flag

__all__ = [
    "COLUMNS",
    "TEXT_COLUMNS",
    "Analysis",
    "Analyzer",
    "Comparison",
    "Flag",
    "FundusError",
    "ImageError",
    "Measures",
    "ReleaseError",
    "Segmentation",
    "__version__",
    "download_weights",
]
