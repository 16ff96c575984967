"""Edited masks, and the report, from the command line."""

import csv
import io
from datetime import date

import cv2
import pypdfium2
import pytest
from PIL import Image

from fundus_demo.cli import main
from fundus_demo.core.masks import paint
from fundus_demo.files.images import write_image
from fundus_demo.present import wording


@pytest.fixture
def mask(ellipse):
    return paint(ellipse(220, 645, 90, 100), ellipse(220, 645, 45, 70), 1411, 1411)


def pages(path):
    return [" ".join(page.get_textpage().get_text_bounded().split()) for page in pypdfium2.PdfDocument(path)]


def test_an_edited_mask_is_measured_again(example, reading, mask, tmp_path, capsys):
    Image.fromarray(mask).convert("RGBA").save(tmp_path / "edited.png")
    main(["measure", str(example), str(tmp_path / "edited.png"), "--mm-per-px", "0.01"])
    (row,) = csv.DictReader(io.StringIO(capsys.readouterr().out))
    numbers = [float(row[name]) for name in ("vcdr", "hcdr", "disc_diameter_mm", "vcdr_model")]
    assert numbers == pytest.approx([0.7, 0.5, 2, reading.vcdr], abs=0.005)
    assert (row["corrected"], row["vcdr_low"], row["eye"]) == ("yes", "", "left")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda mask: mask[:-1], "1411 x 1410"),
        (lambda mask: cv2.GaussianBlur(mask, (5, 5), 0), "expected 0 cup"),
        (lambda mask: cv2.circle(mask, (900, 900), 2, 128, -1), "disc .* 2 patches"),
        (lambda mask: cv2.circle(mask, (220, 645), 25, 128, -1), "cup .* holes"),
        (lambda mask: mask.clip(min=128), "cup .* 0 patches"),
    ],
)
def test_a_mask_that_could_be_misread_is_refused(example, mask, tmp_path, spoil, cause):
    write_image(tmp_path / "edited.png", spoil(mask))
    with pytest.raises(SystemExit, match=cause):
        main(["measure", str(example), str(tmp_path / "edited.png")])


def test_the_report_of_one_eye(analyzer, example, reading, tmp_path):
    main(["report", str(example), "--out", str(tmp_path / "one.pdf")])
    (text,) = pages(tmp_path / "one.pdf")
    for words in (
        f"Left eye: vCDR {reading.vcdr:.2f}",
        "90% interval {:.2f} to {:.2f}".format(*reading.interval),
        f"sensitivity {analyzer.release.config.screening.sensitivity[0.7]:.0%}",
        f"revision {analyzer.release.revision}",
        str(date.today().year),
        "A research tool, not a diagnosis",
        *map(" ".join, wording.measures(reading)),
    ):
        assert words in text
    with pytest.raises(SystemExit, match="never overwritten"):
        main(["report", str(example), "--out", str(tmp_path / "one.pdf")])


def test_the_report_of_two_says_what_was_corrected_or_declined(example, mask, tmp_path):
    write_image(tmp_path / "mask.png", mask)
    write_image(blank := tmp_path / "<b>**眼**.png", mask * 0)
    main(["report", str(example), str(blank), "--out", str(tmp_path / "declined.pdf")])
    (text,) = pages(tmp_path / "declined.pdf")
    assert r"No reading <b>**\u773c**.png No optic disc" in text
    masks = [str(tmp_path / "mask.png")] * 2
    main(["report", str(example), str(example), "--mask", *masks, "--out", str(tmp_path / "corrected.pdf")])
    (text,) = pages(tmp_path / "corrected.pdf")
    assert text.count("vCDR 0.70") == text.count("From corrected outlines") == 2
    assert "vCDR difference 0.00. Both photographs look like the left eye." in text
