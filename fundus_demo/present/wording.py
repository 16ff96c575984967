"""What the page and the report both say, as plain text."""

from collections.abc import Iterable
from datetime import date

import numpy as np

from fundus_demo.measures.disc_size import AVERAGE_SIZES
from fundus_demo.measures.rim import AVERAGE_DISC_MM
from fundus_demo.pipeline.analysis import Analysis
from fundus_demo.pipeline.canvas import describe_vcdr
from fundus_demo.pipeline.columns import MM, MM2, PX, RATIO
from fundus_demo.release.config import SCREENING_THRESHOLDS, Release

RESEARCH_USE = "A research tool, not a diagnosis"
MARKED_THRESHOLDS = {
    SCREENING_THRESHOLDS[0]: "a cautious line for screening",
    SCREENING_THRESHOLDS[-1]: "the usual line in epidemiology",
}
MARKED_DIFFERENCE = 0.2
RIM_PLOT = "Rim width over disc diameter, by clock hour"
ISNT_NOTE = (
    "ISNT is inferior, superior, nasal, temporal, from widest to narrowest; many healthy eyes break that order. "
    "DDLS is the Disc Damage Likelihood Scale. Both follow the cup's outline, and a specialist's would differ."
)
NOT_ASSESSED = (
    "Not assessed: notches in the rim, disc haemorrhages, nerve fibre layer defects and peripapillary atrophy."
)


def model(release: Release) -> str:
    return f"Model: {release.name}, revision {release.revision}"


def printed(release: Release) -> str:
    return f"{RESEARCH_USE}. Printed {date.today().isoformat()}. {model(release)}"


def person(names: Iterable[str | None]) -> str:
    return f"Person: {' and '.join(dict.fromkeys(filter(None, names))) or '_' * 40}"


def eye(analysis: Analysis) -> str:
    return "Eye unknown" if analysis.eye == "unknown" else f"{analysis.eye.title()} eye"


def headline(analysis: Analysis) -> str:
    if analysis.vcdr is None:
        return "No reading"
    return describe_vcdr(analysis.measured) + " (corrected)" * bool(analysis.correction)


def scale(analysis: Analysis) -> str:
    if not analysis.mm_per_px:
        return "No scale, so sizes are in pixels."
    source = "as entered" if analysis.scale_source == "user" else "from the DICOM file's PixelSpacing"
    return f"Scale: {analysis.mm_per_px:.4g} mm per pixel, {source}."


def measures_title(analysis: Analysis) -> str:
    return "Measures, from corrected outlines" if analysis.correction else "Measures"


def reading(analysis: Analysis) -> str:
    """What stands under the number."""
    if analysis.correction:
        return f"From corrected outlines, so it has no interval. The models read: {describe_vcdr(analysis.combined)}."
    if not analysis.interval:
        return "The two models combined. This release is not calibrated, so it gives no interval."
    return "90% interval {} to {}, from the two models combined.".format(*map(RATIO.shown, analysis.interval))


def thresholds(release: Release) -> list[str]:
    measured = release.config.screening
    if not measured:
        lines = [f"{threshold} is {what}." for threshold, what in MARKED_THRESHOLDS.items()]
        return [*lines, "This release has not measured sensitivity or specificity."]

    def span(shares: list[float]) -> str:
        return " to ".join(dict.fromkeys(f"{share:.0%}" for share in (min(shares), max(shares))))

    lines = [
        f"From {threshold}, {what}: sensitivity {span([one.sensitivity[threshold] for one in measured])}, "
        f"specificity {span([one.specificity[threshold] for one in measured])}."
        for threshold, what in MARKED_THRESHOLDS.items()
    ]
    sources = len({one.data.rpartition("/")[0] for one in measured})
    where = f"The range is over {sources} collections" if sources > 1 else "They are of one collection"
    return [*lines, f"Measured for glaucoma on eyes that trained no model. {where}; your clinic may differ."]


def measures(analysis: Analysis) -> list[tuple[str, str]]:
    found, scale = analysis.measures, analysis.mm_per_px or 1
    assert found
    of_length = MM if analysis.mm_per_px else PX

    def length(*pixels: float | None) -> str:
        shown = [of_length.shown(each * scale) for each in pixels if each is not None]
        return f"{' x '.join(shown)} {of_length.symbol}" if shown else "needs the eye"

    # In pixels, an area tells a reader nothing.
    areas = {"Disc area": found.disc_area, "Cup area": found.cup_area} if analysis.mm_per_px else {}
    hour = found.thinnest_rim_hour
    place = f" near {round(hour) or 12} o'clock" if hour else ", at no one place"
    unsure = "needs the eye" if analysis.eye == "unknown" else "too close to call"
    size = "" if analysis.mm_per_px else ", for a {:g}-{:g} mm disc".format(*AVERAGE_DISC_MM)
    of_own_outlines = [
        ("In ISNT order", {True: "yes", False: "no", None: unsure}[found.isnt]),
        ("DDLS stage", f"{found.ddls} of 10{size}"),
    ]
    return [
        ("Horizontal CDR", RATIO.shown(found.hcdr)),
        ("Area CDR", RATIO.shown(found.area_cdr)),
        ("Disc, tall x wide", length(found.disc_diameter, found.disc_width)),
        ("Cup, tall x wide", length(found.cup_diameter, found.cup_width)),
        *((name, f"{MM2.shown(area * scale**2)} {MM2.symbol}") for name, area in areas.items()),
        ("Inferior rim", length(found.rim_inferior)),
        ("Superior rim", length(found.rim_superior)),
        ("Nasal rim", length(found.rim_nasal)),
        ("Temporal rim", length(found.rim_temporal)),
        ("Thinnest rim / disc", RATIO.shown(found.thinnest_rim_ratio) + place * bool(analysis.correction)),
        *(of_own_outlines if analysis.correction else ()),
    ]


def disc(analysis: Analysis) -> str:
    """Its size and its shape, or nothing where there is no reading."""
    row = analysis.row
    if row.ovality is None:
        return ""
    size = "The disc's size is not known without the fovea."
    if row.disc_size:
        size = (
            f"The disc is {'of average size' if analysis.disc_class == 'average' else analysis.disc_class}: its height "
            f"is {RATIO.shown(row.disc_size)} of its distance from the fovea, against {AVERAGE_SIZES[0]} to "
            f"{AVERAGE_SIZES[1]} in 8 of 10 healthy eyes of REFUGE."
        )
    oval = f" It is markedly oval: its least diameter is {RATIO.shown(row.ovality)} of its greatest."
    return size + oval * bool(analysis.markedly_oval)


def is_same_photograph(first: Analysis, second: Analysis) -> bool:
    one, other = first.combined.disc, second.combined.disc
    return bool(one and other and np.array_equal(one.points, other.points))


def compare(first: Analysis, second: Analysis) -> tuple[str, list[str]]:
    """The difference between two eyes, and anything about it that needs a look."""
    notes = []
    if is_same_photograph(first, second):
        notes.append("This is the same photograph twice.")
    elif first.eye == second.eye != "unknown":
        notes.append(f"Both photographs look like the {first.eye} eye. To look for change, compare them as visits.")
    if first.vcdr is None or second.vcdr is None:
        return "No vCDR difference: that takes two readings", notes
    # Of the figures as shown, so that the mark agrees with what the reader can work out.
    difference = round(abs(float(RATIO.shown(first.vcdr)) - float(RATIO.shown(second.vcdr))), 2)
    if difference >= MARKED_DIFFERENCE:
        notes.append(f"The readings differ by {MARKED_DIFFERENCE} or more.")
    source = ", from corrected outlines" * bool(first.correction or second.correction)
    return f"vCDR difference {difference:.2f}{source}", notes
