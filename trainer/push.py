"""Send a release to the Hugging Face Hub as one tagged commit, and optionally a Space that runs it."""

import argparse
from pathlib import Path

from fundus_demo.core.errors import exit_on_error
from fundus_demo.release.config import BUNDLED
from trainer.release.hub.publishing import add_push_options, push


@exit_on_error()
def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m trainer.push", description=__doc__)
    parser.add_argument(
        "repo_id", nargs="?", metavar="REPO_ID", help="owner/name (default: your account's fundus-demo)"
    )
    parser.add_argument("--release", type=Path, default=BUNDLED, metavar="DIR", help="default: the bundled release")
    parser.add_argument("--dry-run", action="store_true", help="check and list the files, and send nothing")
    add_push_options(parser)
    arguments = parser.parse_args(argv)
    push(
        arguments.release, arguments.repo_id, space=arguments.space, public=arguments.public, dry_run=arguments.dry_run
    )


if __name__ == "__main__":
    main()
