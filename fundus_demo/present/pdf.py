"""The A4 page that reports are laid out on."""

import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, cast

from fpdf import FPDF
from fpdf.line_break import Fragment

from fundus_demo.core.geometry import Pixels
from fundus_demo.files.images import encode_image
from fundus_demo.files.paths import long_path
from fundus_demo.present import fonts
from fundus_demo.present.svg import INK

# In millimetres.
MARGIN, COLUMN, GAP = 14, 87, 8
BOTTOM_MARGIN, CAPTION, COMMENT, INSET = 10, 3, 8, 32
LINE_PER_POINT = 0.48
NOTE_SIZE = 8


class Pdf(FPDF):
    """One page with a heading, and text in any script. Nothing is cut off: too full a page is shrunk to fit.

    Example:
        >>> pdf = Pdf("Optic disc and cup")
        >>> pdf.say("张伟_左眼.jpg")
        >>> pdf.save(Path("report.pdf"))
    """

    def __init__(self, title: str, person: str = "", printed: str = "") -> None:
        super().__init__()
        self.lowest = 0.0
        self.set_title(title)
        self.set_margin(MARGIN)
        self.set_auto_page_break(False)
        self.alias_nb_pages("")  # or "{nb}" in a name would become a number
        self.c_margin = 0
        self.add_page()
        self.say(title, 18, bold=True)
        self.say(person, 11, bold=True)
        self.say(printed)

    def say(self, words: str, size: float = 9, bold: bool = False) -> None:
        """A paragraph, wrapped to the present column."""
        words = fonts.printable(words)
        self._choose_font(words, size, bold)
        self.multi_cell(0, size * LINE_PER_POINT, words, align="L", new_x="LMARGIN", new_y="NEXT")

    def column(self, place: int, top: float) -> None:
        """Go on in the left column, 0, or the right, 1, from `top`."""
        self.lowest = max(self.lowest, self.y)
        left = MARGIN + place * (COLUMN + GAP)
        self.set_left_margin(left)
        self.set_right_margin(self.w - left - COLUMN)
        self.set_xy(left, top)

    def full_width(self) -> None:
        """Go on below both columns."""
        self.set_left_margin(MARGIN)
        self.set_right_margin(MARGIN)
        self.set_xy(MARGIN, max(self.lowest, self.y))

    def pictures(self, pictures: list[Pixels], across: int, captions: Sequence[str] = ()) -> None:
        """Square pictures, in rows as wide as the present column. `captions` are short, and in Latin letters."""
        step, top = (self.epw + 2) / across, self.y + 1
        self._choose_font("", NOTE_SIZE, bold=False)
        for place, picture in enumerate(pictures):
            row, column = divmod(place, across)
            x, y = self.l_margin + column * step, top + row * (step + CAPTION * bool(captions))
            self.image(encode_image(picture, ".jpg"), x, y, step - 2, step - 2)
            if captions:
                self.text(x, y + step + 1, captions[place])
            self.set_y(y + step + CAPTION * bool(captions))

    def beside(self, picture: Pixels, paragraphs: list[str]) -> None:
        """A small square picture, with text to its right."""
        left, bottom = self.l_margin, self.y + INSET
        self.image(encode_image(picture, ".jpg"), left, self.y, INSET, INSET)
        self.set_left_margin(left + INSET + 2)
        for paragraph in paragraphs:
            self.say(paragraph, NOTE_SIZE)
        self.set_left_margin(left)
        self.set_y(max(self.y, bottom))

    def chart(self, svg: str) -> None:
        """As wide as the present column."""
        self._choose_font("", 9, bold=False)
        self.image(io.BytesIO(svg.replace(INK, "black").encode()), x=self.l_margin, w=self.epw)

    def rows(self, rows: Iterable[Sequence[str]], widths: Sequence[float] | None = None) -> None:
        """A table. `widths` are its columns' shares."""
        cells = [[fonts.printable(cell) for cell in row] for row in rows]
        self._choose_font("".join(map("".join, cells)), 9, bold=False)
        style = {"first_row_as_headings": False, "borders_layout": "HORIZONTAL_LINES", "line_height": 5}
        with self.table(align="L", text_align="L", col_widths=widths, **style) as table:
            for row in cells:
                table.row(row)

    def footnotes(self, lines: Iterable[str]) -> None:
        """Room for a comment, and small print at the foot of the page."""
        self.full_width()
        notes = list(map(fonts.printable, lines))
        self._choose_font("".join(notes), NOTE_SIZE, bold=False)
        height = self.multi_cell(0, NOTE_SIZE * LINE_PER_POINT, "\n".join(notes), dry_run=True, output="HEIGHT")
        self.set_y(max(self.y + 5, self.h - BOTTOM_MARGIN - cast(float, height) - COMMENT))
        self.line(MARGIN + 18, self.y + 4, self.w - MARGIN, self.y + 4)
        self.say("Comment:", bold=True)
        self.ln(COMMENT - 9 * LINE_PER_POINT)
        for note in notes:
            self.say(note, NOTE_SIZE)

    def save(self, path: Path) -> None:
        """Write the PDF, and any folders above it."""
        if (scale := (self.h - BOTTOM_MARGIN) / max(self.lowest, self.y)) < 0.999:
            shift = f"{self.w_pt * (1 - scale) / 2:.2f} {self.h_pt * (1 - scale):.2f}"
            shrink = f"{scale:.4f} 0 0 {scale:.4f} {shift} cm\n"  # PDF's operator that scales all that follows
            cast(bytearray, self.pages[1].contents)[:0] = shrink.encode()
        long_path(path.parent).mkdir(parents=True, exist_ok=True)
        long_path(path).write_bytes(self.output())

    def _choose_font(self, words: str, size: float, bold: bool) -> None:
        """Embedding a font takes far longer than the rest of a page, so it is done only where the text needs one."""
        style = "B" * bold
        families = [] if fonts.is_latin(words) else fonts.families_for(words)
        for family in families:
            if family.lower() + style not in self.fonts:
                self.add_font(family, style, fonts.font_file(family, bold))
        self.set_font(families[0] if families else "Helvetica", style, size)
        self.set_fallback_fonts(families[1:])
        # Left to right as a whole, as a file manager shows a name; an Arabic word within still runs from the right.
        self.set_text_shaping(bool(families), direction="ltr")

    def _preload_bidirectional_text(self, *given: Any, **named: Any) -> Sequence[Fragment]:
        """fpdf splits a text by script, but joins runs of one style again, and shapes them in the first's script."""
        runs = super()._preload_bidirectional_text(*given, **named)
        for place, run in enumerate(runs):
            if shaping := run.graphics_state.text_shaping:
                shaping["run"] = place
        return runs
