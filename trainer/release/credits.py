"""Who made the public data sets, and on what terms."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from fundus_demo.release.config import Config


class Credit(NamedTuple):
    text: str
    research_only: bool = True


UNCONFIRMED = "Terms not confirmed; treat as research only."
# Keyed by the start of a word in the source's name.
CREDITS = {
    "refuge": Credit("REFUGE: Orlando et al., Medical Image Analysis 59:101570 (2020). For research and education."),
    "origa": Credit("ORIGA: Zhang et al., IEEE EMBC 2010, 3065-8. For academic research only."),
    "palm": Credit(f"PALM: Fang et al., Scientific Data 11:99 (2024). {UNCONFIRMED}"),
    "drishti": Credit("Drishti-GS: Sivaswamy et al., IIIT Hyderabad. Free to use, with citation.", False),
    "odir": Credit(f"ODIR-5K: Peking University and Shanggong Medical Technology, ODIR-2019 challenge. {UNCONFIRMED}"),
    "deepdrid": Credit("DeepDRiD: Liu et al., Patterns 3:100512 (2022). CC BY-SA 4.0, by a secondary source.", False),
    "idrid": Credit("IDRiD: Porwal et al., Data 3:25 (2018). CC BY 4.0.", False),
    "grape": Credit("GRAPE: Huang et al., Scientific Data 10:520 (2023). CC BY 4.0, by a secondary source.", False),
    "rim.?one": Credit(
        "RIM-ONE DL: Fumero Batista et al., Image Analysis and Stereology 39:161 (2020). For research and education."
    ),
}
# The model-labelled masks of these two were drawn by a model that learnt from the others.
MODEL_LABELLED = "odir", "deepdrid"
TAUGHT_THEIR_LABELLER = "refuge", "origa", "palm", "rim-one"


def credits_of(sources: Iterable[str]) -> list[Credit]:
    names = " ".join(sources).lower()
    return [credit for word, credit in CREDITS.items() if re.search(f"(?<![a-z]){word}", names)]


def behind_the_masks(config: Config) -> tuple[str, ...]:
    """The data sets that reached a release's weights only through model-labelled masks."""
    sources = *config.training.get("model_labelled", ()), *config.training["inherited_sources"]
    return TAUGHT_THEIR_LABELLER if set(credits_of(sources)) & set(credits_of(MODEL_LABELLED)) else ()
