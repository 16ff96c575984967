"""What the page, the report and the command say of a series of visits, as plain text."""

from decimal import Decimal

from fundus_demo.pipeline.columns import RATIO, Unit
from fundus_demo.pipeline.comparison import Verdict
from fundus_demo.present import wording
from fundus_demo.present.visits.series import Series, Step

SHIFT = Unit("", 4, 3)
HEADINGS = ("Date", "Photograph", "vCDR", "Change (noise)", "Shift (noise)", "Outcome")
CHANGE_PLOT = "vCDR, with the noise around the baseline"
SHIFT_PLOT = "Shift of the cup's edge, with its noise"
RIM_PLOT = "Change in rim width over disc diameter, by clock hour"
OUTLINES_KEY = "White: the baseline's outlines. In colour: the later visit's, with the cup dashed."
NOTES = (
    "Change is the difference in vCDR after the photographs are aligned. Shift is how much taller the cup becomes, in "
    "disc diameters, when the tissue at its edge is followed from one photograph to the other. Either one beyond its "
    "noise counts as changed; a smaller change is not ruled out. Pictures are matched in brightness and colour.",
    "The noise is that of two photographs from one sitting. Years and other cameras add more, so confirm a change by "
    "looking, and with another photograph. It was tested on imitated change only: no eyes that really progressed "
    "were available.",
    wording.NOT_ASSESSED,
)
NO_MATCH = "The vessels do not match: these are not the same eye, or one shows too little to tell. No change is given."


def outcome(verdict: Verdict) -> str:
    if not verdict.same_eye:
        return "No reading to compare" if verdict.same_eye is None else "Not the same eye, or unclear"
    if not verdict.changed:
        return "Not judged" if verdict.changed is None else "No change beyond the noise"
    signs = (verdict.change, verdict.smallest_change), (verdict.shift, verdict.smallest_shift)
    larger = {size > 0 for size, noise in signs if size and noise and abs(size) > noise}
    if len(larger) > 1:
        return "Changed: the two signs conflict"
    return f"Changed: the cup is {'larger' if larger.pop() else 'smaller'}"


def explanation(verdict: Verdict) -> str:
    if verdict.change is None or verdict.shift is None:
        return "A comparison takes two readings." if verdict.same_eye is None else NO_MATCH
    change = f"The vCDR differs by {signed(RATIO, verdict.change)}"
    if verdict.smallest_change is None or verdict.smallest_shift is None:
        return f"{change}. This model's noise was never measured, so nothing says whether that is real."

    def against(unit: Unit, size: float, noise: float) -> str:
        return f"{'beyond' if abs(size) > noise else 'within'} its noise of {unit.shown(noise)}"

    return (
        f"{change}, {against(RATIO, verdict.change, verdict.smallest_change)}. The tissue at the cup's edge shifted by "
        f"{signed(SHIFT, verdict.shift)}, {against(SHIFT, verdict.shift, verdict.smallest_shift)}."
    )


def finding(series: Series, step: Step) -> tuple[str, str]:
    """A heading and a paragraph on a visit other than the baseline."""
    assert step.comparison
    verdict = step.comparison.verdict
    span = f"{wording.eye(series.baseline.shot.analysis)}, {series.baseline.label} to {step.label}. "
    return outcome(verdict), span * bool(verdict.same_eye) + explanation(verdict)


def latest(series: Series) -> Step:
    """The visit that the headline is about: the last that could be compared, or else the one that best says why not."""
    others = [step for step in series.steps if step.comparison]
    return (series.followed or [step for step in others if step.shot.analysis.vcdr is not None] or others)[-1]


def row(step: Step) -> tuple[str, ...]:
    """Under HEADINGS."""
    analysis, verdict = step.shot.analysis, step.comparison.verdict if step.comparison else Verdict(None)

    def with_noise(unit: Unit, size: float | None, noise: float | None) -> str:
        return "" if size is None else signed(unit, size) + (f" ({unit.shown(noise)})" if noise else "")

    return (
        step.label,
        step.shot.name,
        "" if analysis.vcdr is None else RATIO.shown(analysis.vcdr) + " (corrected)" * bool(analysis.correction),
        with_noise(RATIO, verdict.change, verdict.smallest_change),
        with_noise(SHIFT, verdict.shift, verdict.smallest_shift),
        "No reading" if analysis.vcdr is None else outcome(verdict) if step.comparison else "Baseline",
    )


def cautions(series: Series) -> list[str]:
    """What needs a look before the outcome is believed."""
    lines = []
    for step in series.steps:
        analysis, own = step.shot.analysis, []
        if step.comparison and step.comparison.same_eye is False:
            eyes = {analysis.eye, series.baseline.shot.analysis.eye}
            if eyes == {"left", "right"}:
                own.append(f"It is a {analysis.eye} eye, and the baseline is not.")
            elif series.followed:
                own.append(NO_MATCH)
        if step.comparison and wording.is_same_photograph(analysis, series.baseline.shot.analysis):
            own.append("It is the same photograph as the baseline.")
        if analysis.status != "ok":
            own += ["Check the outlines."] * (analysis.status == "review") + [flag.sentence for flag in analysis.flags]
        if own:
            lines.append(f"{step.label}, {step.shot.name}: {' '.join(own)}")
    if any(step.shot.analysis.correction for step in series.steps):
        lines.append("Some outlines were corrected. The noise was measured on the models' outlines, not a person's.")
    if not all(step.shot.date for step in series.steps):
        lines.append("Photographs without a date are taken in the order in which they were given.")
    return lines


def signed(unit: Unit, value: float) -> str:
    shown = Decimal(unit.shown(value))
    return f"{shown:+}" if shown else unit.shown(0)
