"""The outline editor. Each outline is its distances from a fixed centre, which editor.js changes and sends back."""

import json
from pathlib import Path

import numpy as np

from fundus_demo.core.errors import FundusError
from fundus_demo.core.geometry import Floats, Outline, directions
from fundus_demo.measures.segmentation import Segmentation
from fundus_demo.present import drawing
from fundus_demo.present.exhibit import Exhibit
from fundus_demo.ui.text import data_uri

SCRIPT = Path(__file__).with_name("editor.js").read_text(encoding="utf-8")
HOURS = 12
RAYS = directions(np.linspace(0, 2 * np.pi, 8 * HOURS, endpoint=False))
HANDLES = {"disc": '<circle r="6"/>', "cup": '<rect x="-5" y="-5" width="10" height="10"/>'}


def html(case: Exhibit) -> str:
    assert case.close_up
    side, groups = drawing.SIDE, []
    for part, centre in _centres(case).items():
        radii = case.close_up.place(getattr(case.analysis.measured, part)).reach(centre, RAYS).round(2)
        points = [f"{x:.1f},{y:.1f}" for x, y in centre + RAYS * radii[:, None]]
        handles = (
            f'<g data-ray="{ray}" transform="translate({points[ray]})" tabindex="0" role="slider" aria-valuemin="0" '
            f'aria-valuemax="{side}" aria-valuenow="{radii[ray]:.0f}" aria-label="{part} at {hour} o\'clock">'
            f"{HANDLES[part]}</g>"
            for hour in range(1, HOURS + 1)
            for ray in [(hour - 3) % HOURS * len(RAYS) // HOURS]
        )
        lines = (f'<polygon class="{kind}" points="{" ".join(points)}"/>' for kind in ("grip", "line"))
        outline = json.dumps({"centre": centre.tolist(), "radii": radii.tolist()})
        groups.append(f"<g data-part='{part}' data-outline='{outline}'>{''.join((*lines, *handles))}</g>")
    picture = f'<image href="{data_uri(case.close_up.pixels)}" width="{side}" height="{side}"/>'
    # The token makes Gradio redraw after an undo, when the text would otherwise be what it last sent.
    return f'<svg class="editor" data-case="{id(case)}" viewBox="0 0 {side} {side}">{picture}{"".join(groups)}</svg>'


def correction(case: Exhibit, disc: list[float], cup: list[float]) -> Segmentation:
    assert case.close_up
    radii = np.array([disc, cup], float)
    if radii.shape != (2, len(RAYS)) or not (radii > 0).all() or not (radii < 4 * drawing.SIDE).all():
        raise FundusError("The outline left the picture; undo the correction and try again.")
    disc_outline, cup_outline = (
        case.close_up.in_photograph(Outline(centre + RAYS * lengths[:, None]))
        for centre, lengths in zip(_centres(case).values(), radii, strict=True)
    )
    return Segmentation(case.analysis.combined.height, case.analysis.combined.width, disc_outline, cup_outline)


def _centres(case: Exhibit) -> dict[str, Floats]:
    assert case.close_up
    return {part: case.close_up.place(getattr(case.analysis.combined, part)).centre for part in HANDLES}
