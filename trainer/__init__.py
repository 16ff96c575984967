"""Trains, exports and scores fundus-demo's models. Training and scoring need the `train` extra."""

import os
from contextlib import suppress
from pathlib import Path

import fundus_demo  # noqa: F401 - turns telemetry off

# Ultralytics rewrites its settings on import, so it gets a folder of its own unless the user has named one.
if not os.environ.get("YOLO_CONFIG_DIR"):
    _SETTINGS = Path.home() / ".cache" / "fundus-demo"
    os.environ["YOLO_CONFIG_DIR"] = str(_SETTINGS)
    with suppress(OSError):  # without the folder, ultralytics uses a temporary one
        _SETTINGS.mkdir(parents=True, exist_ok=True)

# These libraries read their switches on import. Nothing may phone home, install packages, or run code from a
# checkpoint.
os.environ.update(
    HF_UPDATE_DOWNLOAD_COUNTS="0",
    YOLO_OFFLINE="true",
    YOLO_AUTOINSTALL="false",
    ULTRALYTICS_SAFE_LOAD="1",
)
