import csv
import io
import random

from fundus_demo.files.sheets.writing import csv_bytes

AS_READ = [
    *((text, text) for text in ("", "null", 'say "a,b"', "two\nlines", "a\rb", " x ", "Zoë", "-1.5", "+7")),
    *((text, f"'{text}") for text in ("=1+1", "-1+1", "@x", "'", "\tx")),
    *((None, ""), (True, "yes"), (("a", "b"), "a;b"), ((), "")),
]
NUMBERS = [(None, ""), (0.0001, "0.0001"), (-0.25, "-0.25"), (180, "180"), (12345.0, "12345.0")]


def test_every_cell_reads_back_as_it_should():
    draw = random.Random(0)
    rows = [[draw.choice(kinds) for kinds in (AS_READ, NUMBERS, AS_READ + NUMBERS)] for _ in range(1200)]
    written = csv_bytes(["a,b", "=c", "d"], ([value for value, _ in row] for row in rows))
    header, *lines = csv.reader(io.StringIO(written.decode("utf-8-sig"), newline=""), strict=True)
    assert (header, lines) == (["a,b", "'=c", "d"], [[text for _, text in row] for row in rows])
