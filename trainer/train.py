"""Train the disc locator, the U-Net and YOLOv8, and write them as a release."""

import argparse
from pathlib import Path
from typing import get_args

from fundus_demo.errors import exit_on_error
from fundus_demo.release import ModelName
from trainer.commands import require
from trainer.recipes import RECIPES, with_changes


@exit_on_error()
def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m trainer.train", description=__doc__)
    add = parser.add_argument
    add("--data", nargs="+", required=True, metavar="SOURCE", help="image folders or hub data set ids")
    add("--out", type=Path, required=True, metavar="DIR", help="the release folder to write")
    add("--recipe", choices=RECIPES, default="default")
    add("--set", nargs="+", action="extend", default=[], metavar="KEY=VALUE", help="change the recipe: yolo.epochs=5")
    add("--init", metavar="SOURCE", help="start from a release folder, 'bundled', or a YOLOv8-seg .pt file")
    add("--resume", action="store_true", help="go on from the checkpoints in DIR")
    add("--only", choices=get_args(ModelName), help="train one model and stop; --resume then does the rest")
    add("--device", help="cpu, cuda or cuda:N (default: cuda if there is one)")
    add("--workers", type=int, help="processes that make views (default: none on a CPU, up to 8 with CUDA)")
    arguments = parser.parse_args(argv)
    recipe = with_changes(RECIPES[arguments.recipe], arguments.set)

    require("torch", "ultralytics", "datasets", "timm", "onnx", "skimage")
    from trainer.pipeline import train

    train(
        arguments.data,
        arguments.out,
        recipe,
        init=arguments.init,
        resume=arguments.resume,
        only=arguments.only,
        device=arguments.device,
        workers=arguments.workers,
    )


if __name__ == "__main__":
    main()
