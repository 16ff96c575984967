"""Outline the optic disc and cup, and measure the vertical cup-to-disc ratio. A research tool, not a diagnosis."""

import argparse
import pkgutil
from importlib import import_module

from fundus_demo.core.errors import exit_on_error
from fundus_demo.core.version import __version__


@exit_on_error()
def main(argv: list[str] | None = None) -> None:
    """Each module of this folder that has `add_options` and `run` is a command, and its docstring is the help."""
    parser = argparse.ArgumentParser(prog="fundus-demo", description=__doc__, suggest_on_error=True)
    parser.add_argument("--version", action="version", version=f"fundus-demo {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for found in pkgutil.iter_modules(__path__):
        module = import_module(f"{__name__}.{found.name}")
        if hasattr(module, "run"):
            own = commands.add_parser(
                found.name, help=module.__doc__, description=module.__doc__, suggest_on_error=True
            )
            own.set_defaults(command=module.run)
            module.add_options(own)
    arguments = parser.parse_args(argv)
    arguments.command(arguments)
