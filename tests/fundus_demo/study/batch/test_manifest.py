"""Sheets and names, as people save and type them."""

import io
import zipfile
from contextlib import suppress
from datetime import date, datetime
from pathlib import Path

import pytest

from fundus_demo import FundusError
from fundus_demo.files.sheets import typed
from fundus_demo.files.sheets.dates import Dates
from fundus_demo.study.batch.manifest import read_manifest
from fundus_demo.study.entries import Facts

CLEAN = (
    "file,person,eye,date,mm_per_px,site\nin/a.jpg,Müller,left,2024-03-25,0.006,007\nin/b.jpg,P2,right,2024-02-01,,\n"
)
FACTS = {
    "in/a.jpg": Facts("Müller", "left", "2024-03-25", 0.006, {"site": "007"}),
    "in/b.jpg": Facts("P2", "right", "2024-02-01", None, {"site": ""}),
}


@pytest.fixture
def read(tmp_path):
    def facts(content=None, name="cohort.csv", folders=(), files=("in/a.jpg", "in/b.jpg"), **options):
        for file in files:
            (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / file).touch()
        if content:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        manifest = read_manifest([tmp_path / each for each in (name, *folders)], **options)
        return {file.name: manifest.facts.get(file.path) for file in manifest.files if file.path.exists()}

    return facts


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        ("sep=;\n" + CLEAN.replace(",", ";").replace("0.006", "0,006")).encode("cp1252"),
        "Our cohort, March\n\n" + CLEAN.replace("\n", ",,\n") + ",,,,,\n" + CLEAN + "Total,,,,0.006,\n",
        "File name, Patient ID, Laterality, Visit date, Scale, site\n"
        '.\\in\\a.jpg, Müller ,O.S.,25/3/2024 14:02,6 µm,="007"\n'
        "in/b.jpg,P2,Right eye,1/2/2024,NA",
    ],
    ids=["clean", "excel", "unicode text", "german", "report", "typed"],
)
def test_a_sheet_gives_the_same_however_it_was_saved(read, content):
    assert read(content) == FACTS


def test_a_workbook(read, tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["Notes"])
    sheet = book.create_sheet("cohort")
    sheet.append([None, "file", "person", "eye", "date", "mm_per_px", "site"])
    sheet.append([None, "in/a.jpg", "Müller", "L", datetime(2024, 3, 25, 9, 30), 0.006, "007"])
    sheet.append([None, "in/b.jpg", 12, "R", date(2024, 2, 1)])
    book.save(tmp_path / "cohort.xlsx")
    assert read(name="cohort.xlsx") == FACTS | {"in/b.jpg": Facts("12", "right", "2024-02-01", None, {"site": ""})}
    sheet.merge_cells("C2:C3")
    book.save(tmp_path / "cohort.xlsx")
    assert [facts.person for facts in read(name="cohort.xlsx").values()] == ["Müller", "Müller"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            CLEAN.replace("2024-03-25", "03/04/2024"),
            r"Line 2 .* '03/04/2024' could be 2024-03-04 or 2024-04-03.*--dates",
        ),
        (CLEAN.replace("right", "both"), "Line 3 .* 'both' is not an eye"),
        (CLEAN.replace("0.006", "0,006"), "Line 2 .* more cells than the header"),
        (CLEAN.replace("P2", '"P2'), "quote"),
        (CLEAN.replace("b.jpg", "a.jpg"), "Lines 2 and 3"),
        (CLEAN.replace("file", "name"), "no column headed `file`"),
        (CLEAN.replace("person", "patient").replace("site", "subject"), "'patient' and 'subject' could each be"),
        (CLEAN.replace("in/", ""), "None of the files"),
        (CLEAN.replace("P2", "#REF!"), "Line 3 .* person is #REF!, a spreadsheet's error"),
        (CLEAN + "x\n" * 250_000, "may have 250,000 lines"),
    ],
    ids=lambda text: text[:40],
)
def test_what_could_be_misread_is_a_message(read, content, cause):
    with pytest.raises(FundusError, match=cause):
        read(content)


@pytest.mark.parametrize(
    ("ids", "people", "note"),
    [
        (["Nat", "Nan"], ["Nat", "Nan"], ""),
        (["NaT", "NA"], [None, None], "Without a person, because it is written as 'NaT' or the like: 2"),
        (["aB3x", "Ab3X"], ["aB3x", "Ab3X"], "'aB3x' and 'Ab3X' are taken for different people"),
        (["P1", "p1"], ["P1", "P1"], "'P1' and 'p1' are taken for one person"),
        (["007", "7"], ["007", "7"], "'007' and '7' are taken for different people"),
        (["# 12", "#13"], ["# 12", "#13"], ""),
    ],
)
def test_who_is_who_is_never_guessed_without_a_word(read, tmp_path, ids, people, note):
    assert [each.person for each in read("person,file\n{},in/a.jpg\n{},in/b.jpg".format(*ids)).values()] == people
    notes = read_manifest([tmp_path / "cohort.csv"]).notes[1:]
    assert [each[: len(note)] for each in notes] == [note] * bool(note)


def test_a_date_in_the_future_is_kept_and_told(read, tmp_path):
    assert read(CLEAN.replace("2024-03", "2204-03"))["in/a.jpg"].date == "2204-03-25"
    assert read_manifest([tmp_path / "cohort.csv"]).notes[1].endswith("1 of the files, such as 2204-03-25.")


def test_a_file_may_start_like_a_remark_and_a_remark_is_counted(read, tmp_path):
    assert list(read("file\n# 12.jpg\n# checked by Ann\n", files=["# 12.jpg"])) == ["# 12.jpg"]
    assert read_manifest([tmp_path / "cohort.csv"]).passed_over == [("cohort.csv, line 3", "It names no file.")]


@pytest.mark.parametrize(
    ("name", "encoding"), [("Dvořák", "cp1250"), ("Иванов", "cp1251"), ("王小明", "gbk"), ("山田太郎", "shift_jis")]
)
def test_a_code_page_is_given_or_else_doubted_with_a_word_from_the_sheet(read, tmp_path, name, encoding):
    assert read(CLEAN.replace("Müller", name).encode(encoding), encoding=encoding)["in/a.jpg"].person == name
    try:
        said = " ".join(read_manifest([tmp_path / "cohort.csv"]).notes)
    except FundusError as error:
        said = str(error)
    assert name.encode(encoding).decode("cp1252", "replace")[:3] in said and "--encoding" in said


def test_a_workbooks_ids_errors_and_stray_cells(read, tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    for row in (["file", "person"], ["in/a.jpg", 7], ["in/b.jpg", "007"]):
        book.active.append(row)
    book.active["B2"].number_format = "000"
    book.save(tmp_path / "cohort.xlsx")
    assert [facts.person for facts in read(name="cohort.xlsx").values()] == ["007", "007"]
    for cell, value, cause in (("B3", "#REF!", "person is #REF!"), ("Z1048576", " ", "line 1,048,576 and column 26")):
        book.active[cell] = value
        book.save(tmp_path / "cohort.xlsx")
        with pytest.raises(FundusError, match=cause):
            read(name="cohort.xlsx")


def test_a_stray_cell_of_an_ods_is_found_before_the_sheet_is_laid_out(read, monkeypatch):
    def ods(last):
        spaces = " ".join(
            f'xmlns:{x}="urn:oasis:names:tc:opendocument:xmlns:{x}:1.0"' for x in ("office", "table", "text")
        )
        cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
        gap, row = (
            '<table:table-cell table:number-columns-repeated="25"/>',
            "<table:table-row {}>{}</table:table-row>".format,
        )
        rows = row("", cell("file") + gap) + row("", cell("in/a.jpg"))
        rows += row('table:number-rows-repeated="1048573"', gap) + row("", gap + (last and cell(last)))
        with zipfile.ZipFile(saved := io.BytesIO(), "w") as book:
            book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
            book.writestr("META-INF/manifest.xml", "<manifest/>")
            book.writestr("content.xml", f'<x {spaces}><table:table table:name="S">{rows}</table:table></x>')
        return saved.getvalue()

    assert list(read(ods(""), name="cohort.ods")) == ["in/a.jpg"]
    monkeypatch.delattr("python_calamine.load_workbook")
    with pytest.raises(FundusError, match="line 1,048,576 and column 26"):
        read(ods("x"), name="cohort.ods")


def test_a_damaged_workbook_is_a_message(read, tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    for line in CLEAN.splitlines():
        book.active.append(line.split(","))
    book.save(tmp_path / "cohort.xlsx")
    whole = (tmp_path / "cohort.xlsx").read_bytes()
    for place in range(0, len(whole), 29):
        with suppress(FundusError):
            assert read(whole[:place] + bytes([whole[place] ^ 255]) + whole[place + 1 :], name="cohort.xlsx") == FACTS


def test_a_workbook_with_a_password_is_called_that(read, root):
    with pytest.raises(FundusError, match="protected by a password"):
        read((root / "tests" / "stored" / "password.xlsx").read_bytes(), name="cohort.xlsx")


def test_a_sheets_files_are_looked_for_in_the_folders_given(read):
    assert list(read("file\nA\nIN\\b.jpg\n", folders=["in"])) == ["A", "IN/b.jpg"]
    with pytest.raises(FundusError, match=r"could be a\.jpg or a\.png"):
        read("file\na\n", folders=["in"], files=["in/a.png"])


@pytest.mark.parametrize(
    ("column", "order", "first"),
    [
        (["01/02/2024", "25/02/2024"], None, "2024-02-01"),
        (["01/02/2024", "02/25/2024", "2024-05-06"], None, "2024-01-02"),
        (["01.02.24"], "dmy", "2024-02-01"),
        (["2024-01-02T23:30:00-05:00"], "dmy", "2024-01-02"),
        (["21-Mar-25"], "ymd", "2021-03-25"),
        (["21-Mar-25"], "dmy", "2025-03-21"),
        (["21-Mar-2025"], "ymd", "2025-03-21"),
        (["05/05/2024"], None, "2024-05-05"),
        *(([text], None, "2024-02-01") for text in ("20240201", "2024/2/1", "1-Feb-24", "February 1st, 2024")),
        *(([text], None, "2024-02-01") for text in ("01FEB2024", "Thu 1 Feb 2024 3:04 PM", "45323", "2024年2月1日")),
        (["2024"], None, "2024"),
        (["NA"], None, None),
    ],
)
def test_dates(column, order, first):
    assert Dates(column, order).iso(column[0]) == first


@pytest.mark.parametrize(
    "column",
    [["01/02/2024", "2024-02-25"], ["01/02/2024", "25/02/2024", "02/25/2024"], ["13/02/24"], ["2024-02-30"], ["V1"]],
)
def test_a_date_is_never_guessed(column):
    with pytest.raises(FundusError, match=column[0]):
        Dates(column).iso(column[0])


@pytest.mark.parametrize("text", ["0.006", " .006 mm", "0,006", "6 µm/px", "6E-3", "6 microns per pixel"])
def test_scales(text):
    assert typed.scale_from(text) == 0.006


@pytest.mark.parametrize("text", ["0", "-0.006", "inf", "1e999", "6 px/mm"])
def test_what_is_no_scale(text):
    with pytest.raises(FundusError, match="not a scale"):
        typed.scale_from(text)


def test_names_are_read_by_a_pattern(read):
    files = ["in/P_LEE_OD_2024-03-25 (2).jpg", "in/deep/7_left_20210102.JPG", "in/other.jpg"]
    assert read(name="in", files=files, names="{person}_{eye}_{date}*") == {
        "P_LEE_OD_2024-03-25 (2).jpg": Facts("P_LEE", "right", "2024-03-25"),
        "deep/7_left_20210102.JPG": Facts("7", "left", "2021-01-02"),
        "other.jpg": Facts(),
    }
    assert read(name="by", files=["by/Oslo/P.1/001L.png"], names="{site}/{person}/*{eye}") == {
        "Oslo/P.1/001L.png": Facts("P.1", "left", others={"site": "Oslo"})
    }
    for pattern, cause in (("{person}*", "where a field ends"), ("x{eye}x", "fits none"), ("*.jpg", "no field")):
        with pytest.raises(FundusError, match=cause):
            read(name="in", files=[], names=pattern)


def test_a_missing_file_is_a_row_and_other_columns_stay_text(analyze, photo, table):
    photo("a.jpg")
    sheet = Path("cohort.csv")
    sheet.write_text("file,eye,mm_per_px,vcdr,note\na.jpg,OS,0.025,-1.5,=1+1\ngone.jpg,OD,,,\n")
    with pytest.raises(SystemExit, match=r"^3$"):
        analyze(sheet)
    here, gone = table("results/results.csv").values()
    assert (gone["status"], gone["eye"], here["sheet_vcdr"], here["note"]) == ("error", "right", "-1.5", "'=1+1")
    assert float(here["disc_diameter_mm"]) == pytest.approx(0.025 * float(here["disc_diameter_px"]), abs=0.002)

    photo("gone.jpg", 1)
    sheet.write_text(sheet.read_text().replace("0.025", "0.02"))
    analyze(sheet)
    analyze("a.jpg", "--out", "results")
    here, gone = table("results/results.csv").values()
    assert (here["mm_per_px"], here["note"], bool(gone["vcdr"])) == ("0.02", "'=1+1", True)
