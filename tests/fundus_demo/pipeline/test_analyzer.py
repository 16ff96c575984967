import itertools
import json
import shutil
from dataclasses import replace
from importlib.resources import files
from unittest.mock import MagicMock

import cv2
import numpy as np
import onnxruntime
import pytest

from fundus_demo import COLUMNS, TEXT_COLUMNS, Analyzer, Flag, ReleaseError, Segmentation
from fundus_demo.core.geometry import Box
from fundus_demo.models import roi
from fundus_demo.models.session import Session
from fundus_demo.pipeline import analyzer as pipeline
from fundus_demo.release.config import BUNDLED, FORMAT_VERSION, Release
from fundus_demo.trust import quality
from fundus_demo.trust.thresholds import Thresholds


def window(pixels, box):
    left, top, right, bottom = map(round, box)
    return pixels[top:bottom, left:right]


def assert_declined(analysis, reason):
    assert analysis.status == "declined"
    assert reason in analysis.reason
    assert {name for name, value in analysis.to_dict().items() if value is not None} == {
        "status",
        "reason",
        "eye",
        "flags",
    }


def test_the_example_reads_as_a_normal_left_eye(reading, pixels):
    assert (reading.status, reading.reason, reading.eye) == ("ok", None, "left")
    for model in reading.segmentations.values():
        assert 0.2 < model.vcdr < 0.6
        assert model.disc.centre == pytest.approx([225, 640], abs=25)
        assert model.mask().shape == pixels.shape[:2]
        assert set(np.unique(model.mask())) == {0, 128, 255}
    assert min(reading.yolo.disc_confidence, reading.yolo.cup_confidence) > 0.5


def test_the_row_has_the_documented_columns(reading):
    row = json.loads(json.dumps(reading.to_dict()))
    assert COLUMNS[:8] == ("status", "reason", "eye", "vcdr", "vcdr_low", "vcdr_high", "vcdr_yolo", "vcdr_unet")
    assert row["vcdr"] == pytest.approx(row["cup_diameter_px"] / row["disc_diameter_px"], abs=1e-3)


def test_outlines_have_no_corners_and_no_flat_sides(reading):
    for model in reading.segmentations.values():
        for outline in (model.disc, model.cup):
            edges = (np.roll(outline.points, -1, axis=0) - outline.points) @ [1, 1j]
            turns = np.angle(np.roll(edges, -1) / edges, deg=True)
            assert np.abs(turns).max() < 8, "a circle turns 2.8 degrees a point"
            assert np.convolve(turns, np.ones(16), "valid").min() > 15, "and 45 in an eighth of its length"


def test_the_other_eye_reads_the_same(analyzer, pixels, reading):
    mirrored = analyzer.analyze(pixels[:, ::-1])
    assert mirrored.eye == "right"
    assert mirrored.vcdr == pytest.approx(reading.vcdr, abs=0.005)


@pytest.mark.parametrize("share", [0.1, 0.2, 0.45, 0.7, 0.9])
def test_the_disc_is_found_at_any_framing(analyzer, pixels, reading, share):
    disc = reading.combined.disc.box
    height = round(disc.longer_side / share)
    centre = np.maximum(disc.centre, [height / 2, 0])
    framed = analyzer.analyze(roi.crop(pixels, Box.square(centre, height), height, height))
    assert framed.eye == "left"
    assert framed.vcdr == pytest.approx(reading.vcdr, abs=0.05)
    assert framed.combined.disc.box.height == pytest.approx(disc.height, rel=0.06)


@pytest.mark.parametrize("name", ["chelsea.png", "rocket.jpg", "text.png", "cell.png", "microaneurysms.png"])
def test_a_picture_that_training_never_saw_has_no_disc(analyzer, name):
    assert_declined(analyzer.analyze((files("skimage") / "data" / name).read_bytes()), "No optic disc")


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (500, 500)])
def test_blank_and_noisy_pictures_have_no_disc(analyzer, shape):
    for highest in (1, 256):
        noise = np.random.default_rng(0).integers(0, highest, (*shape, 3), np.uint8)
        assert_declined(analyzer.analyze(noise), "No optic disc")


def test_what_cannot_be_measured_gets_no_number(analyzer, pixels, reading):
    disc = reading.combined.disc.box
    assert_declined(analyzer.analyze(pixels[:, 500:]), "No optic disc")
    assert_declined(analyzer.analyze(pixels[round(disc.top + disc.height / 5) :]), "cut by the edge")
    assert_declined(analyzer.analyze(np.hstack([pixels[:, ::-1], pixels])), "More than one")
    assert_declined(analyzer.analyze(cv2.resize(pixels, (100, 100), interpolation=cv2.INTER_AREA)), "too small")


def sunset():
    sky = np.linspace([120, 40, 20], [255, 150, 40], 600)[:, None].repeat(800, axis=1).astype(np.uint8)
    return cv2.GaussianBlur(cv2.circle(sky, (300, 320), 55, (255, 235, 150), -1), (0, 0), 4)


def beyond_the_field(pixels, disc):
    return cv2.rectangle(pixels.copy(), (0, 0), (round(disc.left + disc.width / 4), len(pixels)), (2, 2, 2), -1)


def blurred_and_grainy(pixels, disc):
    grain = np.random.default_rng(0).normal(0, 3, pixels.shape)
    return (cv2.GaussianBlur(pixels, (0, 0), disc.height / 16) + grain).clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda pixels, disc: sunset(), "No optic disc"),
        (lambda pixels, disc: cv2.GaussianBlur(pixels, (0, 0), disc.height / 16), "too blurred"),
        (blurred_and_grainy, "too blurred"),
        (lambda pixels, disc: np.where(pixels > 8, pixels // 13 + np.uint8([150, 120, 80]), 0), "too hazy"),
        (lambda pixels, disc: pixels // 14, "too dark"),
        (lambda pixels, disc: cv2.convertScaleAbs(pixels, alpha=2.2), "too overexposed"),
        (lambda pixels, disc: pixels[..., ::-1], "not BGR"),
        (beyond_the_field, "cut by the edge"),
        (lambda pixels, disc: np.vstack([pixels, pixels[:, ::-1]]), "More than one"),
        (lambda pixels, disc: np.hstack([np.pad(pixels, ((0, 0), (500, 500), (0, 0)))] * 2), "More than one"),
    ],
)
def test_a_spoilt_photograph_is_declined_with_the_cause(analyzer, pixels, reading, spoil, reason):
    assert_declined(analyzer.analyze(spoil(pixels, reading.combined.disc.box)), reason)


def test_the_interval_holds_the_reading_and_widens_with_doubt(analyzer, reading):
    def width(**changes):
        low, high = analyzer.release.config.calibration.interval(replace(reading.evidence, **changes))
        assert 0 <= low <= changes.get("vcdr", reading.vcdr) <= high <= 1
        return high - low

    row = reading.to_dict()
    assert row["vcdr_low"] < row["vcdr"] < row["vcdr_high"]
    foreign = replace(reading.evidence.appearance, means=np.array([90.0, 85, 80]))
    for doubt in ({"disagreement": 0.15}, {"cup_softness": 0.09}, {"appearance": foreign}):
        assert width(**doubt) >= width()
    assert width(disagreement=0.15, cup_softness=0.09, cup_gap=0.08) > 1.5 * width()
    assert width(vcdr=0.99) < width() > width(vcdr=0.01), "cut off at 0 and 1"


def test_the_user_outranks_the_file_and_the_file_the_picture(analyzer, small, dicom):
    tagged = dicom(small, ImageLaterality="R", PixelSpacing=[0.02, 0.02])
    from_file, told = analyzer.analyze(tagged), analyzer.analyze(tagged, eye="left", mm_per_px=0.03)
    assert (from_file.eye, from_file.mm_per_px, told.eye, told.mm_per_px) == ("right", 0.02, "left", 0.03)
    untagged = analyzer.analyze(dicom(small, ImageLaterality="B", ImagerPixelSpacing=[0.02, 0.02]))
    assert (untagged.eye, untagged.to_dict()["disc_diameter_mm"]) == ("left", None)
    for wrong in ({"eye": "OD"}, {"mm_per_px": 0}, {"mm_per_px": float("nan")}):
        with pytest.raises(ValueError, match="expected"):
            analyzer.analyze(small, **wrong)


@pytest.mark.parametrize("processes", [None, 2])
def test_a_dataset_is_analysed_with_map(analyzer, small, reading, processes):
    datasets = pytest.importorskip("datasets")
    from PIL import Image

    photographs = datasets.Dataset.from_dict(
        {"image": [Image.fromarray(p) for p in (small * 0, small, small[:, ::-1])]}
    )
    one_thread = Analyzer(analyzer.release, threads=1)
    kinds = {name: datasets.Value("string" if name in TEXT_COLUMNS else "float64") for name in COLUMNS}
    table = photographs.map(
        lambda row: one_thread.analyze(row["image"]).to_dict(),
        features=datasets.Features({**photographs.features, **kinds}),
        num_proc=processes,
    )
    assert list(table["eye"]) == ["unknown", "left", "right"]
    assert list(table["vcdr"]) == [None, *[pytest.approx(reading.vcdr, abs=0.02)] * 2]


def test_many_photographs_come_in_order_and_an_unreadable_one_is_an_error(analyzer, example, small, reading, tmp_path):
    found = list(analyzer.analyze_many([example, b"text", small * 0, tmp_path / "gone.jpg", small[:, ::-1]]))
    assert [one.status for one in found] == ["ok", "error", "declined", "error", "ok"]
    assert (found[0].to_dict(), found[4].eye) == (reading.to_dict(), "right")
    assert "gone.jpg" in found[3].reason and found[3].vcdr is None


def test_an_endless_supply_of_photographs_is_read_only_a_little_ahead(analyzer, small):
    taken = itertools.count()
    first = next(analyzer.analyze_many((small for _ in taken), workers=2))
    assert (first.status, next(taken)) == ("ok", 5)


def test_one_photograph_and_several_are_not_mistaken_for_each_other(analyzer, example, small):
    with pytest.raises(TypeError, match="give several to analyze_many"):
        analyzer.analyze([example, example])
    for one in (example, str(example), small):
        with pytest.raises(TypeError, match="give one to analyze"):
            analyzer.analyze_many(one)


def test_a_reading_that_could_be_anything_is_declined_and_keeps_its_outlines(pixels, reading):
    release = Release.open()
    release.config.calibration = release.config.calibration.widened(
        1.1 / (reading.interval.high - reading.interval.low)
    )
    analysis = Analyzer(release).analyze(pixels)
    assert_declined(analysis, "almost any vCDR")
    assert analysis.corrected(analysis.draft).vcdr == reading.vcdr
    assert reading.draft is None


def test_integer_models_stay_on_the_processor_where_there_is_cuda(monkeypatch):
    asked = []
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.setattr(onnxruntime, "InferenceSession", lambda *given: asked.append(given[2][0]) or MagicMock())
    for graph in (Release.open().read("yolo.onnx"), b"a graph in floating point"):
        Session(graph, 160, 1)
    assert asked == ["CPUExecutionProvider", "CUDAExecutionProvider"]


def test_the_fixed_window_measures_only_a_disc_wholly_inside_it(pixels, reading):
    fixed = Analyzer.from_pretrained(roi="fixed")
    inside = fixed.analyze(pixels)
    assert inside.roi == pytest.approx((0, 0.25 * 1411, 0.5 * 1411, 0.65 * 1411))
    assert inside.vcdr == pytest.approx(reading.vcdr, abs=0.02)
    assert_declined(fixed.analyze(pixels[:, ::-1]), "fixed window")
    # The window's lower edge now crosses the disc near its foot.
    disc = reading.combined.disc.box
    assert_declined(fixed.analyze(pixels[: round((disc.bottom - disc.height / 10) / 0.65)]), "fixed window")


def test_with_no_roi_the_whole_picture_is_used(pixels, reading):
    close = window(pixels, roi.around(reading.combined.disc.box, 1.6))
    analysis = Analyzer.from_pretrained(roi="none").analyze(close)
    assert analysis.roi == (0, 0, close.shape[1], close.shape[0])
    assert analysis.vcdr == pytest.approx(reading.vcdr, abs=0.02)


def test_an_unknown_roi_names_the_good_ones():
    with pytest.raises(ValueError, match=r"'auto'.*detector, fixed, none"):
        Analyzer.from_pretrained(roi="auto")


def test_a_model_that_finds_no_cup_gives_no_vcdr_and_says_so(analyzer, pixels, reading, monkeypatch):
    cupless = Segmentation(1411, 1411, reading.yolo.disc)
    monkeypatch.setattr(pipeline, "segment", lambda session, *_: cupless if session is analyzer.yolo else reading.unet)
    row = analyzer.analyze(pixels).to_dict()
    assert (row["status"], row["reason"], row["vcdr_yolo"]) == ("review", "YOLOv8 found no cup.", None)
    assert row["vcdr"] == pytest.approx(reading.unet.vcdr, abs=0.02)
    assert "YOLOv8 found no cup." in analyzer.analyze(pixels[..., 1]).reason, "another doubt does not hide it"
    monkeypatch.setattr(pipeline, "segment", lambda *_: cupless)
    assert_declined(analyzer.analyze(pixels), "Neither model found a cup")


@pytest.mark.parametrize(
    ("disc", "cup", "codes"), [(40, 21, []), (40, 22, ["readings_differ"]), (30, 15, ["discs_differ"])]
)
def test_disagreement_is_marked_for_review(ellipse, reading, disc, cup, codes):
    first, second = (
        Segmentation(100, 100, *(ellipse(50, 50, radius, radius) for radius in radii))
        for radii in ((40, 20), (disc, cup))
    )
    judge = quality.Judge(Thresholds(), first, second, reading.detection, reading.evidence.appearance)
    assert [flag.code for flag in judge.why_review(0.5, None)] == codes


def test_a_large_cup_is_allowed_a_wider_interval_and_a_huge_one_no_more(reading):
    limits = Thresholds(max_interval_width=0.3, width_growth=4 * np.log(2)).without_rules_for_review()
    judge = quality.Judge(limits, reading.yolo, reading.unet, reading.detection, reading.evidence.appearance)
    cases = (0.3, 0.14), (0.5, 0.16), (0.75, 0.29), (0.75, 0.31), (0.95, 0.31)
    assert [bool(judge.why_review(*case)) for case in cases] == [False, True, False, True, True]


@pytest.mark.parametrize(
    ("confidences", "second_is_a_disc", "status"),
    [
        ((0.9, 0.85), True, "review"),
        ((0.9, 0.6), True, "review"),
        ((0.9, 0.75), False, "ok"),
    ],
)
def test_the_locators_findings_are_checked(
    analyzer, pixels, reading, monkeypatch, confidences, second_is_a_disc, status
):
    boxes = reading.detection.box, reading.detection.box if second_is_a_disc else Box(900, 500, 1100, 700)
    found = [replace(reading.detection, box=box, confidence=c) for box, c in zip(boxes, confidences, strict=True)]
    monkeypatch.setattr(pipeline, "find_discs", lambda *_: found)
    assert analyzer.analyze(pixels).status == status


def test_a_red_free_photograph_is_read_but_marked(analyzer, pixels, reading):
    analysis = analyzer.analyze(pixels[..., 1])
    assert (analysis.status, "red-free" in analysis.reason) == ("review", True)
    assert analysis.vcdr == pytest.approx(reading.vcdr, abs=0.1)


def test_a_disc_that_grazes_the_field_is_measured(analyzer, data):
    assert 0.3 < analyzer.analyze(data / "refuge/train/images/n0165.jpg").vcdr < 0.7


def test_every_native_photograph_gets_a_reading(analyzer, data):
    readings = {path.name: analyzer.analyze(path).vcdr for path in (data / "native").iterdir()}
    assert len(readings) == 12
    assert None not in readings.values(), readings


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("unet.onnx", b"x", "unet.onnx in .* does not match its checksum"),
        ("yolo.onnx", None, "no readable yolo.onnx"),
        ("config.json", None, "not a release folder"),
        ("config.json", b"[]", "damaged"),
        ("config.json", json.dumps({"format_version": FORMAT_VERSION + 1}).encode(), "newer fundus-demo"),
    ],
)
def test_a_bad_release_is_an_error_not_a_fallback(tmp_path, file, content, message):
    folder = shutil.copytree(BUNDLED, tmp_path / "release")
    (folder / file).unlink()
    if content:
        (folder / file).write_bytes(content)
    with pytest.raises(ReleaseError, match=message):
        Analyzer.from_pretrained(folder)


@pytest.mark.parametrize("turn", [90, 180, 270])
def test_a_turned_photograph_is_never_ok_and_reads_the_same_once_turned_back(analyzer, pixels, reading, turn):
    turned = np.rot90(pixels, turn // 90)
    as_it_is = analyzer.analyze(turned)
    assert (as_it_is.status, as_it_is.eye) == ("review", "unknown")
    assert Flag("upside_down" if turn == 180 else "sideways") in as_it_is.flags
    assert analyzer.analyze(turned, turn=turn).to_dict() == reading.to_dict()


def test_a_reflection_that_the_locator_ranks_first_does_not_cost_the_disc(analyzer, pixels, reading, monkeypatch):
    glaring = cv2.circle(pixels.copy(), (1000, 600), 90, (250, 235, 190), -1)
    reflection = replace(reading.detection, box=Box(910, 510, 1090, 690), confidence=0.95)
    monkeypatch.setattr(pipeline, "find_discs", lambda *_: [reflection, replace(reading.detection, confidence=0.85)])
    analysis = analyzer.analyze(glaring)
    assert analysis.vcdr == reading.vcdr
    assert [flag.code for flag in analysis.flags] == ["look_alike"]


def test_no_ordinary_clinics_photograph_is_taken_for_two(analyzer, data):
    flags = [analyzer.analyze(path).flags for path in (data / "odir/hard/images").iterdir()]
    assert len(flags) == 63
    assert (Flag("several_discs"),) not in flags


def test_a_blurred_copy_has_a_lower_quality(analyzer, pixels, reading):
    blurred = [analyzer.analyze(cv2.GaussianBlur(pixels, (0, 0), sigma)).quality for sigma in (2, 3, 5)]
    assert 1 > reading.quality > blurred[0] > blurred[1] > blurred[2] > 0


def test_the_examples_fovea_is_found_in_its_mirror_image_too_and_never_in_a_crop(analyzer, pixels, reading):
    disc, width = reading.combined.disc.box, pixels.shape[1]
    darkest = cv2.GaussianBlur(pixels[..., 1], (0, 0), disc.height / 10)[
        width // 3 : -width // 3, width // 3 : -width // 3
    ]
    macula = np.add(cv2.minMaxLoc(darkest)[2], width // 3)
    assert reading.fovea == pytest.approx(macula, abs=disc.height / 5)
    mirrored = analyzer.analyze(pixels[:, ::-1])
    assert mirrored.fovea == pytest.approx((width - reading.fovea.x, reading.fovea.y), abs=1)
    left, top, right, bottom = np.array(roi.around(disc, 3), int).clip(min=0)
    crop = analyzer.analyze(pixels[top:bottom, left:right])
    assert crop.vcdr and crop.fovea is None and crop.to_dict()["disc_size"] is None
