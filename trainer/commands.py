"""What the trainer's commands share."""

from importlib.util import find_spec

from fundus_demo.core.errors import FundusError

INSTALL = 'pip install ".[train]" in a checkout, or pip install "fundus-demo[train] @ git+URL" with its address'


def require(*modules: str) -> None:
    """Call before importing anything that comes with the `train` extra."""
    missing = [module for module in modules if find_spec(module) is None]
    if missing == ["playwright"]:
        raise FundusError("Timing the page needs Playwright. Run: pip install playwright.")
    if missing:
        raise FundusError(f"This command needs the train extra ({', '.join(missing)} not found). Run: {INSTALL}.")
