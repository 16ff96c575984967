"""What the page and the report both say, as plain text."""

from fundus_demo.pipeline.analysis import Analysis
from fundus_demo.present.drawing import describe_vcdr
from fundus_demo.release.config import Release

RESEARCH_USE = "A research tool, not a diagnosis"
MARKED_THRESHOLDS = {0.5: "the risk line of the YOLOv8 paper", 0.7: "the usual line in epidemiology"}
MARKED_DIFFERENCE = 0.2
RIM_PLOT = "Rim width over disc diameter, by clock hour"
ISNT_NOTE = "ISNT is inferior, superior, nasal, temporal, from widest to narrowest. Many healthy eyes break that order."


def model(release: Release) -> str:
    return f"Model: {release.name}, revision {release.revision}"


def eye(analysis: Analysis) -> str:
    return "Eye unknown" if analysis.eye == "unknown" else f"{analysis.eye.title()} eye"


def reading(analysis: Analysis) -> str:
    """What stands under the number."""
    if analysis.correction:
        return f"From corrected outlines, so it has no interval. The models read: {describe_vcdr(analysis.combined)}."
    if not analysis.interval:
        return "The two models combined. This release is not calibrated, so it gives no interval."
    return "90% interval {:.2f} to {:.2f}, from the two models combined.".format(*analysis.interval)


def thresholds(release: Release) -> list[str]:
    measured = release.config.screening
    if not measured:
        lines = [f"{threshold} is {what}." for threshold, what in MARKED_THRESHOLDS.items()]
        return [*lines, "This release has not measured sensitivity or specificity."]
    lines = [
        f"From {threshold}, {what}: sensitivity {measured.sensitivity[threshold]:.0%}, "
        f"specificity {measured.specificity[threshold]:.0%}."
        for threshold, what in MARKED_THRESHOLDS.items()
    ]
    return [
        *lines,
        f"Measured for glaucoma on {measured.photographs} eyes ({measured.data}); other clinics will differ.",
    ]


def measures(analysis: Analysis) -> list[tuple[str, str]]:
    row = analysis.to_dict()
    unit, style = ("mm", ".2f") if analysis.mm_per_px else ("px", ",.0f")

    def length(*names: str) -> str:
        values = [row[f"{name}_{unit}"] for name in names]
        return "needs the eye" if None in values else f"{' x '.join(format(value, style) for value in values)} {unit}"

    minutes = round(float(row["thinnest_rim_hour"] or 0) * 6) * 10
    return [
        ("Horizontal CDR", f"{row['hcdr']:.2f}"),
        ("Area CDR", f"{row['area_cdr']:.2f}"),
        *((f"{part.title()}, tall x wide", length(f"{part}_diameter", f"{part}_width")) for part in ("disc", "cup")),
        *((f"{part.title()} area", f"{row[f'{part}_area_{unit}2']:{style}} {unit}²") for part in ("disc", "cup")),
        *((f"{side.title()} rim", length(f"rim_{side}")) for side in ("inferior", "superior", "nasal", "temporal")),
        ("In ISNT order", str(row["isnt"] or "needs the eye")),
        ("Thinnest rim / disc", f"{row['thinnest_rim_ratio']:.2f} at {minutes // 60 or 12}:{minutes % 60:02}"),
    ]


def compare(first: Analysis, second: Analysis) -> tuple[str, list[str]]:
    """The difference between two eyes, and anything about it that needs a look."""
    notes = []
    if first.eye == second.eye != "unknown":
        notes.append(f"Both photographs look like the {first.eye} eye.")
    if first.vcdr is None or second.vcdr is None:
        return "No vCDR difference: that takes two readings", notes
    # Of the figures as shown, so that the mark agrees with what the reader can work out.
    difference = round(abs(round(first.vcdr, 2) - round(second.vcdr, 2)), 2)
    if difference >= MARKED_DIFFERENCE:
        notes.append(f"The readings differ by {MARKED_DIFFERENCE} or more.")
    return f"vCDR difference {difference:.2f}", notes
