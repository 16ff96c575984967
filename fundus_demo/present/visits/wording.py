"""What the page, the report and the command say of a series of visits, as plain text."""

from decimal import Decimal

from fundus_demo.pipeline.columns import RATIO, Unit
from fundus_demo.pipeline.history import FEWEST_FOR_A_TREND
from fundus_demo.present import wording
from fundus_demo.present.visits.series import Series, Step
from fundus_demo.release.config import Release

HEADINGS = ("Date", "Photograph", "vCDR", "Change", "Noise", "Outcome")
CHANGE_PLOT = "vCDR at each visit"
CHANGE_KEY = "The band is the noise around the baseline. A visit beyond it is orange, or grey if it is not judged."
RIM_PLOT = "Change in the rim's width, by clock hour"
RIM_KEY = "In disc diameters: below zero, the rim has thinned. The band is the noise. It does not decide the verdict."
OUTLINES_KEY = "White: the baseline's outlines. In colour: the later visit's, with the cup dashed."
# By the codes of a finding: a few words for a table, and a sentence.
REASON_WORDS = {
    "no_reading": ("no reading", "It has no reading."),
    "rejected": ("rejected", "Its reading was rejected."),
    "undated": ("no date", "It has no date, so its place among the visits is not known."),
    "same_picture": ("a copy", "It is the same photograph as another."),
    "not_compared": ("file moved", "It or the baseline has moved, so the two could not be compared."),
    "mix_up": ("no match", "Its vessels do not match the baseline's: it is another eye, or too little shows to tell."),
    "same_visit": ("same visit", "A better photograph stands for that visit."),
    "before_baseline": ("too poor", "It is too blurred, or matches too few of the later visits, to be the baseline."),
    "blurred": ("blurred", "It is far less sharp than the baseline, which alone can move the outlines."),
    "blurred_baseline": ("blurred baseline", "The baseline is far less sharp, which alone can move the outlines."),
    "other_hand": (
        "only one is corrected",
        "A person outlined either it or the baseline, and the models the other. Correct both or neither.",
    ),
    "no_noise": ("noise unknown", "This model's noise was never measured, so nothing says whether a change is real."),
}
REASONS = {code: sentence for code, (_, sentence) in REASON_WORDS.items()}
TO_CONFIRM = "One visit shows it; it is confirmed if the next does too."
SELDOM = "A cup seldom shrinks, so check the dates and the outlines."
# A heading, and what follows the figures.
VERDICTS = {
    "no_change": ("No change beyond the noise", "A smaller change is not ruled out."),
    "possible_larger": ("Possible change: the cup is larger", TO_CONFIRM),
    "confirmed_larger": ("Confirmed change: the cup is larger", "The visit before shows it too."),
    "possible_smaller": ("Possible change: the cup reads smaller", SELDOM),
    "confirmed_smaller": ("Confirmed change: the cup reads smaller", SELDOM),
}
NOTHING_COMPARED = {
    "mix_up": "Not the same eye, or unclear",
    "undated": "The order of the visits is not known",
    "same_visit": "These photographs are of one visit",
    "same_picture": "This is the same photograph again",
}
PER_YEAR = Unit("", 4, 3)


def headline(series: Series) -> tuple[str, str]:
    """The eye's verdict, and a paragraph with its figures."""
    if not (latest := series.latest):
        codes = {step.finding.left_out for step in series.steps}
        heading = next((words for code, words in NOTHING_COMPARED.items() if code in codes), "No reading to compare")
        return heading, "No change is given: that takes a reading of one eye at each of two visits."
    beyond = [step for step in series.followed if step.finding.changed]
    if series.needs_order and beyond:
        heading, about = "The cup differs, but the order is not known", beyond[-1]
        more = "Give each photograph its date, or confirm their order, to learn which way it has changed."
    elif code := latest.finding.unjudged if series.verdict in ("unclear", None) else None:
        heading, about, more = (
            f"Not judged: {REASON_WORDS[code][0]}",
            latest,
            REASONS[code].replace("It ", "The later "),
        )
    elif series.verdict == "not_confirmed":
        heading, about = f"Not confirmed: the cup read {_direction(beyond[-1])} at an earlier visit", beyond[-1]
        more = f"It no longer shows {_when(latest)}."
    else:
        about = [step for step in series.followed if not step.finding.unjudged][-1]
        heading, more = VERDICTS[str(series.verdict)]
    return heading, f"{wording.eye(series.baseline.shot.analysis)}: {finding(series, about)} {more}"


def finding(series: Series, step: Step) -> str:
    """One sentence on a visit that is followed."""
    (change, noise), first, found = _figures(series, step), series.baseline, step.finding
    readings = f"vCDR {_reading(first)} {_when(first)} and {_reading(step)} {_when(step)}"
    size = f"a difference of {change}" if series.needs_order else f"a change of {change}"
    side = "beyond" if abs(found.change or 0) > (found.smallest_change or 0) else "within"
    against = f", {side} the noise of {noise}" if noise else ""
    return f"{readings}, {size}{' once the tilt is undone' * _is_tilted(series, step)}{against}."


def trend(series: Series) -> str:
    if not series.latest or series.needs_order:
        return ""
    if not (found := series.latest.finding.trend):
        return f"A trend takes {FEWEST_FOR_A_TREND} dated visits that can be judged, over half a year or more."
    per_year, low, high = (Decimal(PER_YEAR.shown(value)) for value in found)
    way = "rising" if low > 0 else "falling" if high < 0 else "no clear rise or fall"
    return f"Trend: {way}, {_signed(per_year)} vCDR a year (95% interval {_signed(low)} to {_signed(high)})."


def row(series: Series, step: Step) -> tuple[str, ...]:
    """Under HEADINGS."""
    found = step.finding
    if code := found.left_out or found.unjudged:
        outcome = f"{'Left out' if found.left_out else 'Not judged'}: {REASON_WORDS[code][0]}"
    elif not found.changed:
        outcome = "Baseline" if found.is_baseline else "Within the noise"
    else:
        level = str(found.verdict).partition("_")[0]
        outcome = "Differs" if series.needs_order else f"{_direction(step).title()}, {level}"
    reading = _reading(step) + " (corrected)" * bool(step.shot.analysis.correction)
    label = step.label + f" ({step.shot.occasion})" * bool(step.shot.occasion)
    return label, step.shot.name, reading, *_figures(series, step), outcome


def cautions(series: Series) -> list[str]:
    """Each photograph that was left out, and whatever else needs a look before the verdict is believed."""
    lines, eye = [], series.baseline.shot.analysis.eye
    for step in series.steps:
        analysis, found, own = step.shot.analysis, step.finding, []
        if found.left_out == "mix_up" and {analysis.eye, eye} == {"left", "right"}:
            own.append(f"Left out. It is a {analysis.eye} eye, and the baseline is a {eye} one.")
        elif code := found.left_out or found.confounder:
            own.append("Left out. " * bool(found.left_out) + REASONS[code])
        if analysis.status != "ok" and found.left_out in (None, "no_reading"):
            own += ["Check the outlines."] * (analysis.status == "review") + [flag.sentence for flag in analysis.flags]
        if own:
            lines.append(f"{step.label}, {step.shot.name}: {' '.join(own)}")
    if series.latest and all(step.shot.analysis.correction for step in (series.baseline, series.latest)):
        lines.append("These outlines were corrected. The noise was measured on the models' outlines, not a person's.")
    if series.latest and not series.needs_order and not _is_dated(series):
        lines.append("The dates do not give the order, so the photographs are taken in the order of the table.")
    return lines


def notes(release: Release) -> list[str]:
    noise = release.config.noise
    source = "two photographs from one sitting; years and other cameras may add more"
    if noise and noise.eyes:
        source = f"{noise.eyes} eyes followed over years, and on repeats from one sitting"
    of_noise = (
        f" Noise is what few photographs of an unchanged eye differ by. It was measured on {source}. It is wider for "
        "poor or unlike photographs, and for each further visit, so that false alarms do not add up."
    )
    return [
        "Change is the difference in vCDR from the baseline, after the photographs are aligned."
        + of_noise * bool(noise),
        "Most eyes whose visual field worsens show no such change, so its absence does not show that an eye is stable. "
        "Pictures are matched in brightness and colour: do not judge pallor from them.",
        wording.NOT_ASSESSED,
    ]


def _figures(series: Series, step: Step) -> tuple[str, str]:
    """The change and the noise, rounded so that they agree with the readings and the outcome beside them."""
    size, limit = step.finding.change, step.finding.smallest_change
    if size is None:
        return "", ""
    for decimals in (2, 3, 4):
        unit = RATIO._replace(shown_decimals=decimals)
        change, noise = Decimal(unit.shown(size)), Decimal(unit.shown(limit or 0))
        if decimals == 2 and not _is_tilted(series, step):
            change = Decimal(_reading(step)) - Decimal(_reading(series.baseline))
        if not limit or (abs(change) > noise if abs(size) > limit else abs(change) < noise):
            break
    return str(abs(change)) if series.needs_order else _signed(change), str(noise) if limit else ""


def _is_tilted(series: Series, step: Step) -> bool:
    """So much that the change is not the difference of the two readings."""
    plain = (step.shot.analysis.vcdr or 0) - (series.baseline.shot.analysis.vcdr or 0)
    return abs(plain - (step.finding.change or 0)) > 0.005


def _is_dated(series: Series) -> bool:
    days = [step.shot.date for step in (series.baseline, *series.followed)]
    return all(days) and len(set(days)) == len(days)


def _reading(step: Step) -> str:
    return "" if step.shot.analysis.vcdr is None else RATIO.shown(step.shot.analysis.vcdr)


def _when(step: Step) -> str:
    date = step.shot.date
    return f"{'on' if date.count('-') == 2 else 'in'} {date}" if date else f"in {step.shot.name}"


def _direction(step: Step) -> str:
    return "larger" if (step.finding.change or 0) > 0 else "smaller"


def _signed(value: Decimal) -> str:
    return f"{value:+}" if value else str(abs(value))
