import io
import zipfile

import pytest


@pytest.fixture(scope="session")
def zipped():
    """Gives the bytes of a zip of {name: bytes}."""

    def make(files, compression=zipfile.ZIP_DEFLATED):
        with zipfile.ZipFile(file := io.BytesIO(), "w", compression) as archive:
            for name, data in files.items():
                archive.writestr(name, data)
        return file.getvalue()

    return make
