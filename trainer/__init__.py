"""Trains, exports and scores fundus-demo's models. Training and scoring need the `train` extra."""

import os
from contextlib import suppress
from pathlib import Path

import fundus_demo  # noqa: F401 - turns telemetry off

_SETTINGS = Path.home() / ".cache" / "fundus-demo"
with suppress(OSError):  # without the folder, ultralytics uses a temporary one
    _SETTINGS.mkdir(parents=True, exist_ok=True)

# These libraries read their switches on import. Nothing may phone home, install packages, touch the
# user's own ultralytics settings, or run code from a checkpoint.
os.environ.update(
    HF_UPDATE_DOWNLOAD_COUNTS="0",
    YOLO_OFFLINE="true",
    YOLO_AUTOINSTALL="false",
    YOLO_CONFIG_DIR=str(_SETTINGS),
    ULTRALYTICS_SAFE_LOAD="1",
)
