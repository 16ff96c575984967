"""What a comparison of two models found, as a release's config keeps it and as a table. Pushing needs no more."""

from typing import Literal

from pydantic import BaseModel

from trainer.evaluation.tables import HEADLINES, as_text, markdown

# With fewer, even a model that wins on every photograph does so by chance more than one time in twenty.
MIN_PHOTOGRAPHS = 6
HEADINGS = ["Held out", "Figure", "Photographs", "Starting model", "New model", "Difference (95% interval)", "Verdict"]

Ruling = Literal["better", "worse", "no clear difference", "too few to tell"]


class Difference(BaseModel):
    """One figure's means, and the 95% interval of the new model's less the starting model's."""

    photographs: int
    before: float
    after: float
    interval: tuple[float, float] | None
    verdict: Ruling


class Comparison(BaseModel):
    """The headline figures that the labels can give."""

    figures: dict[str, Difference]


def comparison_tables(compared: dict[str, Comparison]) -> str:
    """Markdown, for the card and for the terminal. `compared` is by the name of the held-out photographs."""
    rows = [HEADINGS]
    for data, comparison in compared.items():
        for name, one in comparison.figures.items():
            interval = " ({:+.3f} to {:+.3f})".format(*one.interval) if one.interval else ""
            figures = f"{one.before:.3f}", f"{one.after:.3f}", f"{one.after - one.before:+.3f}{interval}"
            rows.append([as_text(data), HEADLINES[name], str(one.photographs), *figures, one.verdict])
    too_few = f"\n\nIt takes at least {MIN_PHOTOGRAPHS} held-out photographs to tell, and more for a small gain."
    return markdown(rows) + too_few * any(row[-1] == "too few to tell" for row in rows)
