"""Train the disc locator, the U-Net and YOLOv8, and write them as a release."""

import argparse
import shlex
import sys
from pathlib import Path

from huggingface_hub import get_token

from fundus_demo.core.errors import FundusError, exit_on_error
from fundus_demo.files.labels.classes import add_classes_option
from fundus_demo.release.config import MODELS
from trainer.commands import require
from trainer.recipes import RECIPES, with_changes
from trainer.release.hub.publishing import NOT_LOGGED_IN, SpaceError, add_push_options, check_ids, push


@exit_on_error()
def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m trainer.train", description=__doc__)
    add = parser.add_argument
    add("--data", nargs="+", required=True, metavar="SOURCE", help="folders, zips, or ids of data sets on the Hub")
    add("--out", type=Path, required=True, metavar="DIR", help="the release folder to write")
    add("--recipe", choices=RECIPES, default="default")
    add("--set", nargs="+", action="extend", default=[], metavar="KEY=VALUE", help="change the recipe: yolo.epochs=5")
    add("--init", metavar="SOURCE", help="start from 'bundled', a release's folder or Hub id, or a YOLOv8-seg .pt file")
    add(
        "--credit",
        action="append",
        default=[],
        metavar="TEXT",
        help="who made your data and on what terms, for the card",
    )
    add_classes_option(parser)
    add(
        "--final",
        action="store_true",
        help="also score the test splits, and every split's stability; do this once, last",
    )
    add("--resume", action="store_true", help="go on from the checkpoints in DIR")
    add("--only", choices=[*MODELS, "teacher"], help="train one model and stop; --resume then does the rest")
    add("--device", help="cpu, cuda or cuda:N (default: cuda if there is one)")
    add("--workers", type=int, help="processes that make views (default: none on a CPU, up to 8 with CUDA)")
    add("--push", metavar="REPO_ID", help="send the finished release to the Hub")
    add_push_options(parser)
    arguments = parser.parse_args(argv)
    if arguments.push is None and (arguments.space or arguments.public):
        parser.error("--space and --public need --push")
    if arguments.push is not None and arguments.only:
        parser.error("--only writes no release, so there would be nothing to push")
    check_ids(arguments.push, arguments.space)
    recipe = with_changes(RECIPES[arguments.recipe], arguments.set)
    if arguments.push is not None and recipe.disc_only:
        parser.error("this recipe trains a disc-only model, which is no release and cannot be pushed")
    if arguments.recipe == "fine-tune" and not arguments.init:
        parser.error(
            "--recipe fine-tune is too short to train from nothing; add --init bundled, or a model of your own"
        )

    require("torch", "ultralytics", "datasets", "timm", "onnx", "skimage")
    from trainer.pipeline import train

    if arguments.push and not get_token():
        print(f"{NOT_LOGGED_IN} Training goes on meanwhile.", file=sys.stderr)
    train(
        arguments.data,
        arguments.out,
        recipe,
        init=arguments.init,
        credits=arguments.credit,
        classes=arguments.classes,
        final=arguments.final,
        resume=arguments.resume,
        only=arguments.only,
        device=arguments.device,
        workers=arguments.workers,
    )
    if arguments.push:
        _push(arguments.out, arguments.push, arguments.space, arguments.public)


def _push(out: Path, repo_id: str, space: str | None, public: bool) -> None:
    try:
        push(out, repo_id, space=space, public=public)
    except SpaceError:
        raise
    except FundusError as error:
        again = [repo_id, "--release", str(out), *(["--space", space] if space else []), *["--public"] * public]
        retry = f"python -m trainer.push {shlex.join(again)}"
        raise FundusError(f"{error} The release is safe in {out}; send it with: {retry}") from error


if __name__ == "__main__":
    main()
