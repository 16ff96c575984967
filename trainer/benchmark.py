"""Time each stage and each interface beside one stock YOLOv8n-seg call on the same files."""

import argparse
import itertools
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median

import cv2
import numpy as np

from fundus_demo import Analyzer
from fundus_demo.core.errors import FundusError, exit_on_error
from fundus_demo.core.parallel import usable_cores
from fundus_demo.files.images import read_image
from fundus_demo.files.inputs import RESULTS, find_inputs
from fundus_demo.models import roi
from fundus_demo.models.locator import find_discs
from fundus_demo.models.segmenter import segment
from trainer.commands import require

REPEATS = 5


def median_milliseconds[Item](work: Callable[[Item], object], items: Sequence[Item], repeats: int = REPEATS) -> float:
    work(items[0])
    times = []
    for item in list(items) * repeats:
        start = time.perf_counter()
        work(item)
        times.append((time.perf_counter() - start) * 1000)
    return median(times)


def stages(analyzer: Analyzer, photographs: list[Path]) -> dict[str, float]:
    pictures = list(map(read_image, photographs))
    analyses = list(map(analyzer.analyze, pictures))
    views = [roi.View(pixels, one.roi) for pixels, one in zip(pictures, analyses, strict=True) if one.roi]
    if len(views) < len(pictures):
        raise FundusError("A photograph was declined, which takes less time; leave it out.")
    size = analyzer.unet.size
    times = {
        "Decode": median_milliseconds(read_image, photographs),
        "Locate": median_milliseconds(lambda pixels: find_discs(analyzer.locator, pixels, 0.5), pictures),
        "Crop": median_milliseconds(lambda view: roi.View(view.pixels, view.box).seen(size), views),
        "YOLOv8, and tracing": median_milliseconds(lambda view: segment(analyzer.yolo, view), views),
        "U-Net, and tracing": median_milliseconds(lambda view: segment(analyzer.unet, view), views),
        "All but decoding": median_milliseconds(lambda pixels: analyzer.analyze(pixels).to_dict(), pictures),
    }
    compared = median_milliseconds(lambda pixels: analyzer.compare(pixels, pixels).changed, pictures)
    times["A comparison, beyond its two readings"] = compared - 2 * median_milliseconds(analyzer.analyze, pictures)
    for title, side in (("512 px", 512), ("24 megapixels", 4899)):
        resized = [np.asarray(cv2.resize(pixels, (side, side))) for pixels in pictures[:3]]
        times[f"All but decoding, at {title}"] = median_milliseconds(lambda p: analyzer.analyze(p).to_dict(), resized)
    return times


def many_milliseconds(analyzer: Analyzer, photographs: list[Path], count: int) -> float:
    start = time.perf_counter()
    for analysis in analyzer.analyze_many(itertools.islice(itertools.cycle(photographs), count)):
        analysis.to_dict()
    return (time.perf_counter() - start) * 1000 / count


def batch(photographs: list[Path], count: int, *options: str) -> tuple[float, float, float]:
    """Milliseconds a photograph, start-up included; milliseconds to the first row; any process's peak megabytes."""
    import psutil

    with tempfile.TemporaryDirectory() as scratch:
        (folder := Path(scratch, "in")).mkdir()
        for number, path in zip(range(count), itertools.cycle(photographs)):
            (folder / f"{number}{path.suffix}").symlink_to(path)
        table, first, peak = Path(scratch, "out", RESULTS), 0.0, 0
        start = time.perf_counter()
        command = [sys.executable, "-m", "fundus_demo", "analyze", folder, "--out", table.parent, *options]
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while True:
            running = process.poll() is None
            if not first and table.exists() and table.read_bytes().count(b"\n") > 1:
                first = time.perf_counter() - start
            if not running:
                break
            with suppress(psutil.Error):
                everyone = (process, *process.children()) if first else ()
                peak = max([peak, *(one.memory_info().rss for one in everyone)])
            time.sleep(0.1 if first else 0.005)
        if process.returncode:
            raise FundusError(f"fundus-demo analyze ended with status {process.returncode}.")
        return (time.perf_counter() - start) * 1000 / count, first * 1000, peak / 1e6


def stock_milliseconds(photographs: list[Path]) -> float:
    """Ultralytics' defaults (640 px, torch) on every core. Untrained weights find nothing, which flatters it."""
    import torch
    from ultralytics import YOLO

    model = YOLO("yolov8n-seg.yaml")
    model(photographs[0], device="cpu", verbose=False)
    torch.set_num_threads(usable_cores())
    return median_milliseconds(lambda path: model.predict(path, imgsz=640, device="cpu", verbose=False), photographs)


@exit_on_error()
def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m trainer.benchmark", description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="photographs, or folders of them")
    parser.add_argument("--files", type=int, default=600, help="in a batch (default: 600)")
    parser.add_argument(
        "--memory", type=int, nargs="*", default=[], metavar="FILES", help="batch sizes for peak memory"
    )
    arguments = parser.parse_args(argv)
    chromium = shutil.which("chromium")
    require("torch", "ultralytics", "psutil", *["playwright"] * bool(chromium))
    photographs = [file.path for file in find_inputs(arguments.paths).photographs]

    analyzer = Analyzer.from_pretrained()
    by_stage = stages(analyzer, photographs)
    each, first, peak = batch(photographs, arguments.files)
    against_stock = {
        "`analyze(path).to_dict()`": median_milliseconds(lambda path: analyzer.analyze(path).to_dict(), photographs),
        f"`analyze_many`, each of {arguments.files}": many_milliseconds(analyzer, photographs, arguments.files),
        f"`fundus-demo analyze`, each of {arguments.files}": each,
        "The same with `--masks`": batch(photographs, arguments.files, "--masks")[0],
    }
    waits = {
        "Start to first row, one file": median(batch([photographs[0]], 1)[1] for _ in range(REPEATS)),
        "Start to first row, a batch": first,
    }
    if chromium:
        from trainer.evaluation.page_timing import page_milliseconds

        waits["The page, file chosen to result drawn"] = median(page_milliseconds(photographs, chromium))
    peaks = {count: batch(photographs, count)[2] for count in arguments.memory} or {arguments.files: peak}
    # Last, because importing ultralytics changes OpenCV's and Pillow's settings.
    stock = stock_milliseconds(photographs)

    print(f"{len(photographs)} photographs, {usable_cores()} cores, {analyzer.provider}\n")
    print("| | Milliseconds | Times as fast as stock |\n|---|---|---|")
    for name, ours in {"Stock YOLOv8n-seg": stock, **against_stock}.items():
        print(f"| {name} | {ours:.1f} | {stock / ours:.1f} |")
    for name, ours in (waits | by_stage).items():
        print(f"| {name} | {ours:.1f} | |")
    print(*(f"\nThe largest process, over {count} files: {size:.0f} MB" for count, size in peaks.items()))


if __name__ == "__main__":
    main()
