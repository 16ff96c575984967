"""The `fundus-demo` command."""

from fundus_demo.cli.commands import main

__all__ = ["main"]
