"""Kept in the code, because a Space runs the package without installing it."""

__version__ = "0.6.0"
