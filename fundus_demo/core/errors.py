"""Errors whose message is written for the user."""

from collections.abc import Iterator
from contextlib import contextmanager


class FundusError(Exception):
    """Something that the user can put right; commands print it without a traceback."""


class ImageError(FundusError):
    """A photograph cannot be read."""


class ReleaseError(FundusError):
    """A release is missing, out of reach, damaged or too new."""


@contextmanager
def exit_on_error() -> Iterator[None]:
    """End a command with one line for an error that the user can put right."""
    try:
        yield
    except (FundusError, OSError) as error:
        raise SystemExit(f"error: {error}") from error
    except MemoryError:
        raise SystemExit("error: There was not enough memory.") from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None
