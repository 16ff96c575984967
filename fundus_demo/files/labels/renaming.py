"""What labelling tools do to a photograph's name, undone in the same way for every format that they export."""

import re
import string
import unicodedata
from collections.abc import Iterator
from urllib.parse import unquote

# Label Studio puts eight hexadecimal digits before a name when it is uploaded, and again when it is exported.
UPLOADED = re.compile(r"([0-9a-f]{8})(?:-|__)(.+)")
# Roboflow renames eye.jpg to eye_jpg.rf.<digest>.jpg.
ROBOFLOW = re.compile(r"(.+)_([a-zA-Z0-9]{3,4})\.rf\.[a-zA-Z0-9]+(\.\w+)?")
PUNCTUATION = re.compile(rf"[ {re.escape(string.punctuation)}]+")


def shows_upload(name: str) -> bool:
    """Eight digits with no letter among them may as well be a date or a person's number."""
    return bool((found := UPLOADED.fullmatch(name)) and not found[1].isdigit())


def earlier_names(name: str, uploaded: bool) -> Iterator[str]:
    """The latest first, each with and without its suffix where the name kept that."""
    if found := ROBOFLOW.fullmatch(name):
        earlier = [f"{found[1]}.{found[2]}", found[1]]
    else:
        earlier = [found[2]] if uploaded and (found := UPLOADED.fullmatch(name)) else []
    yield from earlier
    for each in earlier:
        yield from earlier_names(each, uploaded)


def plainly(name: str) -> str:
    """The same however its spaces and punctuation were replaced or dropped. 1_11 is still not 11_1."""
    spaced = PUNCTUATION.sub(" ", unicodedata.normalize("NFC", unquote(name)).casefold())
    return re.sub(r"(?<!\d) | (?!\d)", "", spaced)
