"""Results that show themselves."""

import pickle
import re
from dataclasses import replace

import numpy as np
import pytest

from fundus_demo import Analysis, Segmentation
from fundus_demo.pipeline.canvas import CUP_COLOUR, DISC_COLOUR, SIDE, canvas_of
from fundus_demo.trust.interval import Interval
from tests.fundus_demo.visiting import again, stranger


def panels(result):
    picture = np.asarray(result.plot(), int)[-SIDE:]
    return np.hsplit(picture, picture.shape[1] // SIDE)


def extent(panel, colour):
    return np.ptp(np.argwhere((panel == colour).all(axis=2)), axis=0)


@pytest.fixture
def drawn(ellipse):
    found = Segmentation(1411, 1411, ellipse(220, 645, 90, 100), ellipse(220, 645, 45, 60))
    return Analysis(found, found, found, seen_eye="left", model_interval=Interval(0.5, 0.7))


def test_a_result_is_one_line(drawn, analyzer, pixels):
    assert repr(drawn) == "<Analysis: vCDR 0.60 (0.50 to 0.70), left eye, ok>"
    assert repr(drawn.corrected(drawn.unet)) == "<Analysis: vCDR 0.60 (corrected), left eye, ok>"
    assert repr(analyzer.analyze(pixels * 0)) == "<Analysis: no vCDR, unknown eye, declined (no_disc)>"
    found = replace(analyzer.compare(pixels, pixels), change=0.123456, smallest_change=0.05)
    assert (
        repr(found) == "<Comparison: same_eye=True, change=0.1235, smallest_change=0.05, changed=True, confounder=None>"
    )


def test_the_plot_has_the_disc_and_each_models_outlines(drawn, ellipse, pixels):
    analysis = replace(drawn, yolo=replace(drawn.yolo, cup=ellipse(220, 645, 45, 30))).keeping(pixels)
    plain, *marked = panels(pickle.loads(pickle.dumps(analysis)))
    assert np.abs(plain - canvas_of(pixels, analysis.shown).pixels).mean() < 2
    heights = [extent(panel, CUP_COLOUR)[0] / extent(panel, DISC_COLOUR)[0] for panel in marked]
    assert heights == pytest.approx([0.6, 0.3, 0.6], abs=0.01)


def test_every_way_of_analysing_keeps_a_small_upright_picture(analyzer, example, pixels, reading):
    results = analyzer.analyze(np.rot90(pixels), turn=90), *analyzer.analyze_many([example])
    for analysis in (reading, *results):
        assert np.abs(panels(analysis)[0] - canvas_of(pixels, analysis.shown).pixels).mean() < 2
        assert len(analysis.kept.jpeg) < 20_000


def test_a_result_without_outlines_or_without_a_picture_still_plots(analyzer, drawn):
    (whole,) = panels(analyzer.analyze(np.full((300, 300, 3), 90, np.uint8)))
    assert np.median(whole) == 90
    assert panels(drawn)[0].max() == 0 and len(panels(Analysis.unreadable("gone"))) == 1


def test_a_comparison_lays_the_later_disc_on_the_earlier(analyzer, pixels):
    earlier, later, first, second = panels(analyzer.compare(pixels, again(pixels, 20, 0.7)[0]))
    middle = np.s_[80:-80, 80:-80, 1]
    assert np.corrcoef(earlier[middle].ravel(), later[middle].ravel())[0, 1] > 0.99
    assert extent(second, DISC_COLOUR) == pytest.approx(extent(first, DISC_COLOUR), rel=0.06)
    assert [len(panels(analyzer.compare(pixels, other))) for other in (stranger(pixels), pixels * 0)] == [4, 4]


def test_a_notebook_gets_the_picture_and_a_table_whose_text_stays_text(drawn, analyzer, pixels):
    def cells(result):
        assert result._repr_html_().startswith('<img src="data:image/jpeg;base64,')
        return dict(re.findall("<th>(.*?)</th><td>(.*?)</td>", result._repr_html_()))

    assert cells(drawn).items() >= {"vcdr": "0.6", "vcdr_low": "0.5", "eye": "left", "status": "ok"}.items()
    assert "&lt;b&gt;.jpg" in cells(Analysis.unreadable("<b>.jpg"))["reason"]
    assert cells(analyzer.compare(pixels, pixels)).items() >= {"same_eye": "True", "changed": "False"}.items()
