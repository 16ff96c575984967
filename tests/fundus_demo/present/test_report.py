"""The PDF report, from the command line."""

import re
import shutil
import unicodedata
from dataclasses import replace
from datetime import date

import cv2
import numpy as np
import pypdfium2
import pytest

from fundus_demo.cli import main
from fundus_demo.core.masks import paint
from fundus_demo.files.images import write_image
from fundus_demo.present import drawing, wording
from fundus_demo.present.exhibit import Exhibit
from fundus_demo.present.pdf import Pdf
from fundus_demo.present.report import write_report
from fundus_demo.release.config import Screening
from tests.fundus_demo.visiting import save


@pytest.fixture
def mask(ellipse, tmp_path):
    write_image(tmp_path / "mask.png", paint(ellipse(220, 645, 90, 100), ellipse(220, 645, 45, 70), 1411, 1411))
    return tmp_path / "mask.png"


def text_of(path):
    """Of the only page, and only what lies on it."""
    (page,) = pypdfium2.PdfDocument(path.read_bytes())
    return " ".join(page.get_textpage().get_text_bounded().split())


@pytest.fixture
def report(tmp_path):
    def write(*arguments):
        (out := tmp_path / "report.pdf").unlink(missing_ok=True)
        main(["report", *map(str, arguments), "--out", str(out)])
        return text_of(out)

    return write


def said(words, path):
    sheet = Pdf("")
    sheet.say(words, 30)
    sheet.save(path)
    return path


def test_the_report_of_one_eye(analyzer, example, reading, report, tmp_path):
    text = report(example)
    for words in (
        f"Left eye: vCDR {reading.vcdr:.2f}",
        "90% interval {:.2f} to {:.2f}".format(*reading.interval),
        *wording.thresholds(analyzer.release),
        f"revision {analyzer.release.revision}",
        f"Printed {date.today()}",
        "Person: ___",
        "Comment:",
        wording.disc(reading),
        "A research tool, not a diagnosis",
        "No scale",
        "superior temporal inferior nasal",  # the rim plot
        wording.NOT_ASSESSED,
        *map(" ".join, wording.measures(reading)),
    ):
        assert words in text
    assert not any(words in text for words in ("corrected", "px²", "taken", "ISNT"))
    with pytest.raises(SystemExit, match="never overwritten"):
        main(["report", str(example), "--out", str(tmp_path / "report.pdf")])


def test_the_person_and_the_day_of_capture(small, report, tmp_path):
    path = save(tmp_path / "eye.jpg", small, "2021-03-25")
    assert re.search("Person: Ada 17 .* eye.jpg, taken 2021-03-25", report(path, "--person", "Ada 17"))
    assert "eye.jpg, taken 2019-01-02" in report(path, "--date", "2019-01-02")


def pictures_in(path):
    """From left to right, and then downwards."""
    (page,) = pypdfium2.PdfDocument(path.read_bytes())
    found = list(page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]))
    found.sort(key=lambda one: (-round(one.get_bounds()[3]), one.get_bounds()[0]))
    return [np.asarray(one.get_bitmap().to_pil().convert("RGB"), int) for one in found]


def test_the_right_eye_is_on_the_left_and_each_has_an_unmarked_close_up(analyzer, pixels, reading, tmp_path):
    mirrored = np.ascontiguousarray(pixels[:, ::-1])
    left, right = Exhibit("l", pixels, reading), Exhibit("r", mirrored, analyzer.analyze(mirrored))
    write_report([left, right], analyzer.release, path := tmp_path / "both.pdf")
    moved = [
        (np.abs(picture - case.close_up.pixels).max(axis=2) > 60).mean()
        for picture, case in zip(pictures_in(path)[:4], (right, right, left, left), strict=True)
    ]
    assert moved[0] == moved[2] == 0 and min(moved[1], moved[3]) > 0.01


def test_the_fovea_is_marked_on_the_overlay_and_the_report_only_where_there_is_one(analyzer, pixels, reading, tmp_path):
    seen, absent = reading.with_fovea((700, 690)), reading.with_fovea("absent")
    overlays = [drawing.overlay(pixels, analysis)[36:].astype(int) for analysis in (seen, absent)]
    reports = []
    for analysis in (seen, absent):
        write_report([Exhibit("eye", pixels, analysis)], analyzer.release, tmp_path / "eye.pdf")
        reports.append(pictures_in(tmp_path / "eye.pdf")[2])
        assert ("of its distance from the fovea" in text_of(tmp_path / "eye.pdf")) == (analysis is seen)
    for marked, plain in (overlays, reports):
        place = np.argwhere(np.abs(marked - plain).max(axis=2) > 60).mean(axis=0) + 0.5
        assert place * 1411 / 512 == pytest.approx((690, 700), abs=2)


def test_sensitivity_and_specificity_are_a_range_over_the_sources(analyzer):
    def measured(data, found, spared):
        return Screening(
            data=data, photographs=9, sensitivity={0.5: found, 0.7: 0.5}, specificity={0.5: spared, 0.7: 1}
        )

    sources = [measured("a/test", 1, 0.73), measured("a/validation", 1, 0.7), measured("b/validation", 0.9, 0.34)]
    release = replace(analyzer.release, config=analyzer.release.config.model_copy(update={"screening": sources}))
    low, high, where = wording.thresholds(release)
    assert low.endswith("sensitivity 90% to 100%, specificity 34% to 73%.") and "over 2 collections" in where
    assert high.endswith("sensitivity 50%, specificity 100%.")


def test_a_declined_photograph_has_its_name_and_reason(example, report, tmp_path):
    write_image(blank := tmp_path / "眼.png", np.zeros((400, 400), np.uint8))
    assert "No reading 眼.png No optic disc" in report(example, blank)


def test_the_heading_the_measures_and_the_difference_say_that_they_are_corrected(example, mask, report):
    text = report(example, example, "--mask", mask, mask)
    assert text.count("Left eye: vCDR 0.70 (corrected)") == text.count("Measures, from corrected outlines") == 2
    assert "vCDR difference 0.00, from corrected outlines." in text


def test_the_scale_in_use_and_its_source(small, dicom, report, tmp_path):
    (path := tmp_path / "eye.dcm").write_bytes(dicom(small, PixelSpacing=[0.025, 0.025]))
    assert re.search(r"Scale: 0.025 mm per pixel, from the DICOM file.*Disc area \d.\d\d mm²", report(path))
    assert "Scale: 0.03 mm per pixel, as entered" in report(path, "--mm-per-px", 0.03)
    impossible = report(path, "--mm-per-px", 25)
    assert "gives no human optic disc" in impossible
    assert "No scale" in impossible and "mm²" not in impossible


def test_a_photograph_is_turned_on_request(pixels, reading, report, tmp_path):
    write_image(path := tmp_path / "sideways.png", np.rot90(pixels))
    text = report(path, "--turn", 90)
    assert f"Left eye: vCDR {reading.vcdr:.2f} sideways.png Turned 90 degrees clockwise" in text


def test_the_longest_names_are_whole_and_push_nothing_off_the_page(example, report, tmp_path):
    names = ["W" * 248 + "one.jpg", "Ж" * 120 + "two.jpg"]
    text = report(*(shutil.copy(example, tmp_path / name) for name in names), "--eye", "right", "right")
    assert all(name in text.replace(" ", "") for name in names)
    assert text.count(wording.RIM_PLOT) == 2
    assert text.endswith("your clinic may differ.")


def test_too_full_a_page_is_shrunk(tmp_path):
    sheet = Pdf("Heading")
    for number in range(100):
        sheet.say(str(number))
    sheet.footnotes(["The end"])
    sheet.save(tmp_path / "full.pdf")
    assert text_of(tmp_path / "full.pdf").split() == ["Heading", *map(str, range(100)), "Comment:", "The", "end"]


def test_names_in_many_scripts_are_text_in_an_embedded_font(tmp_path):
    names = "张伟_左眼.jpg 張偉 さくら 김민준 Иванова.jpg Łukasz.jpg Νίκος Nguyễn José Müller"
    path = said(unicodedata.normalize("NFD", names), tmp_path / "names.pdf")
    assert text_of(path) == names
    assert b"/FontFile2" in path.read_bytes()


def test_arabic_is_joined_and_runs_from_the_right(tmp_path):
    (page,) = pypdfium2.PdfDocument(said("سمك س م ك", tmp_path / "arabic.pdf").read_bytes())
    text = page.get_textpage()
    boxes = {}
    for place in range(text.count_chars()):
        boxes.setdefault(text.get_text_range(place, 1), []).append(text.get_charbox(place))
    joined, apart = zip(*(sorted(boxes[letter], reverse=True) for letter in "سمك"), strict=True)
    assert joined[0][0] > joined[1][0] > joined[2][0] > apart[0][0]
    # On its own, the middle letter has a tail below the line.
    assert joined[1][1] > apart[1][1] + 3


@pytest.mark.parametrize(("start", "name"), [("OD_", "किरण_त्रिपाठी"), ("किरण_", "கொடி")])
def test_each_script_of_a_name_is_shaped_as_it_is_alone(start, name, tmp_path):
    def ink(words):
        (page,) = pypdfium2.PdfDocument(said(words, tmp_path / "name.pdf").read_bytes())
        grey = 255 - np.asarray(page.render(3, crop=(0, 650, 200, 0)).to_pil().convert("L"))
        left, top, width, height = cv2.boundingRect(grey)
        return grey[top : top + height, left : left + width]

    whole = np.pad(ink(f"{start}{name}.jpg"), 20)
    assert cv2.matchTemplate(whole, ink(name), cv2.TM_CCOEFF_NORMED).max() > 0.93


def test_a_name_stays_text(tmp_path):
    assert text_of(said("<b>**{nb}**(\\)", tmp_path / "marks.pdf")) == "<b>**{nb}**(\\)"
    assert text_of(said("a\u202eb\udce9\nc", tmp_path / "codes.pdf")) == r"a\u202eb\udce9 c"
