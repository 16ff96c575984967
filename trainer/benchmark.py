"""Time Analyzer, the command line and the page beside one stock YOLOv8n-seg call."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from fundus_demo import Analyzer
from fundus_demo.analyzer import usable_cores
from fundus_demo.errors import exit_on_error
from trainer.commands import require

REPEATS = 20
BATCH = 200


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def median_milliseconds(work: Callable[[Path], object], photograph: Path, repeats: int = REPEATS) -> float:
    work(photograph)
    return statistics.median(milliseconds(lambda: work(photograph)) for _ in range(repeats))


def command_line(photographs: Path, *options: str) -> None:
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "fundus_demo", "analyze", str(photographs), "--out", out, *options]
        subprocess.run(command, check=True, capture_output=True)


def batch_milliseconds(photograph: Path, *options: str) -> float:
    """Per photograph, start-up included."""
    with tempfile.TemporaryDirectory() as folder:
        for number in range(BATCH):
            shutil.copyfile(photograph, Path(folder, f"{number}{photograph.suffix}"))
        return milliseconds(lambda: command_line(Path(folder), *options)) / BATCH


def stock_milliseconds(photographs: list[Path]) -> list[float]:
    """Ultralytics' defaults (640 px, torch) on every core. Untrained weights find nothing, which flatters it."""
    import torch
    from ultralytics import YOLO

    model = YOLO("yolov8n-seg.yaml")
    model(photographs[0], device="cpu", verbose=False)
    torch.set_num_threads(usable_cores())
    return [median_milliseconds(lambda path: model(path, device="cpu", verbose=False), path) for path in photographs]


@exit_on_error()
def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m trainer.benchmark", description=__doc__)
    parser.add_argument("photographs", nargs="+", type=Path, metavar="PHOTO")
    photographs = parser.parse_args(argv).photographs
    require("torch", "ultralytics")
    from gradio_client import Client, handle_file

    from fundus_demo.ui.page import build_page

    analyzer = Analyzer.from_pretrained()
    rows = {
        "`Analyzer.analyze`": [median_milliseconds(analyzer.analyze, path) for path in photographs],
        f"`analyze`, each of {BATCH}": [batch_milliseconds(path) for path in photographs],
        "with `--masks --overlays`": [batch_milliseconds(path, "--masks", "--overlays") for path in photographs],
        "`analyze`, one file": [median_milliseconds(command_line, path, repeats=3) for path in photographs],
    }
    with tempfile.TemporaryDirectory() as uploads:
        os.environ["GRADIO_TEMP_DIR"] = uploads
        page = build_page(analyzer)
        client = Client(page.launch(prevent_thread_lock=True, quiet=True)[1], verbose=False, analytics_enabled=False)
        rows["The page's `/analyze`"] = [
            median_milliseconds(lambda path: client.predict(handle_file(path), api_name="/analyze"), path)
            for path in photographs
        ]
        page.close(verbose=False)
    # Last, because importing ultralytics changes OpenCV's and Pillow's settings.
    stock = stock_milliseconds(photographs)

    print("| Milliseconds (times as fast as stock) |", " | ".join(path.name for path in photographs), "|")
    print("|---" * (len(photographs) + 1) + "|")
    for name, times in {"Stock YOLOv8n-seg": stock, **rows}.items():
        cells = (f"{ours:.0f} ({theirs / ours:.1f}x)" for ours, theirs in zip(times, stock, strict=True))
        print(f"| {name} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
