"""Why a photograph is declined or needs a second look, as codes that can be counted and filtered."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

# From best to worst.
Status = Literal["ok", "review", "declined", "error"]


class Meaning(NamedTuple):
    status: Status
    # What a person has to redraw to settle the doubt. Nothing that they draw settles one about the photograph.
    about: Literal["photograph", "disc", "cup"]
    sentence: str


# Users filter on these codes, so none is ever renamed.
MEANINGS = {
    "unreadable": Meaning("error", "photograph", "{}"),
    "no_disc": Meaning("declined", "disc", "No optic disc was found in this picture."),
    "several_discs": Meaning("declined", "disc", "More than one optic disc was found; give one photograph per file."),
    "disc_too_small": Meaning("declined", "disc", "The optic disc is under {:g} pixels across, too small to measure."),
    "disc_cut": Meaning("declined", "disc", "The optic disc is cut by the edge of the picture."),
    "outside_fixed_window": Meaning(
        "declined", "disc", "The optic disc is not wholly inside the fixed window; the default ROI finds it anywhere."
    ),
    "disc_unclear": Meaning("declined", "disc", "No optic disc could be made out clearly in this picture."),
    "disc_not_outlined": Meaning("declined", "disc", "The optic disc could not be outlined."),
    "no_cup": Meaning("declined", "cup", "Neither model found a cup."),
    "too_uncertain": Meaning("declined", "cup", "The cup is so indistinct that almost any vCDR is possible."),
    "too_dark": Meaning("declined", "disc", "The photograph is too dark to see the optic disc's margin."),
    "too_overexposed": Meaning("declined", "disc", "The photograph is too overexposed to see the optic disc's margin."),
    "too_blurred": Meaning("declined", "disc", "The photograph is too blurred to see the optic disc's margin."),
    "too_hazy": Meaning("declined", "disc", "The photograph is too hazy to see the optic disc's margin."),
    "blue": Meaning(
        "declined",
        "disc",
        "The picture is blue, as a fundus is when red and blue are swapped; give it as RGB, not BGR.",
    ),
    "sideways": Meaning(
        "review", "photograph", "The photograph seems to lie on its side; if it does, turn it by 90 or 270 degrees."
    ),
    "upside_down": Meaning(
        "review", "photograph", "The photograph seems to be upside down; if it is, turn it by 180 degrees."
    ),
    "other_eye": Meaning(
        "review", "photograph", "The picture shows the other eye than the one stated: it is mislabelled or mirrored."
    ),
    "impossible_scale": Meaning(
        "ok", "photograph", "A scale of {:g} mm per pixel gives no human optic disc, so there are no millimetres."
    ),
    "impossible_fovea": Meaning(
        "ok", "photograph", "No fovea can lie where it was marked, so the disc's size is not given."
    ),
    "yolo_no_disc": Meaning("review", "disc", "YOLOv8 found no disc."),
    "yolo_no_cup": Meaning("review", "cup", "YOLOv8 found no cup."),
    "unet_no_disc": Meaning("review", "disc", "U-Net found no disc."),
    "unet_no_cup": Meaning("review", "cup", "U-Net found no cup."),
    "discs_differ": Meaning("review", "disc", "The two models disagree about the disc's margin."),
    "readings_differ": Meaning("review", "cup", "The two models' vCDRs differ by more than {:g}."),
    "disc_unsure": Meaning("review", "disc", "The optic disc is hard to make out; check that the outlines are on it."),
    "look_alike": Meaning(
        "review",
        "disc",
        "Something else in the picture looks a little like a disc; check that the right one is outlined.",
    ),
    "dark": Meaning("review", "cup", "The optic disc is rather dark."),
    "overexposed": Meaning("review", "cup", "The optic disc is rather overexposed."),
    "blurred": Meaning("review", "cup", "The optic disc is rather blurred."),
    "red_free": Meaning(
        "review", "cup", "The photograph is grey or red-free, and the cup is read less accurately without colour."
    ),
    "wide_interval": Meaning(
        "review",
        "cup",
        "The interval is wide: a margin is indistinct, or the two models draw it differently.",
    ),
}


@dataclass(frozen=True)
class Flag:
    """One of MEANINGS, with what its sentence quotes, if anything."""

    code: str
    figure: float | str | None = None

    @property
    def meaning(self) -> Meaning:
        return MEANINGS[self.code]

    @property
    def sentence(self) -> str:
        return self.meaning.sentence.format(self.figure)


def status_of(flags: Iterable[Flag]) -> Status:
    return max((flag.meaning.status for flag in flags), key=get_args(Status).index, default="ok")
