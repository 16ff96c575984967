"""The package's own code, without weights: as a Space's files, and as a wheel that goes beside a pushed model."""

import base64
import hashlib
import io
import zipfile
from pathlib import Path

import fundus_demo

Files = dict[str, bytes]

PACKAGE = Path(fundus_demo.__file__).parent
VERSION = f"{fundus_demo.__version__}+noweights"
WHEEL = f"fundus_demo-{VERSION}-py3-none-any.whl"
PYTHON_VERSION = "3.14"
SUFFIXES = ".py", ".js", ".ts", ".css", ".jinja", ".html"


def code_files() -> Files:
    """With the page's public-domain example."""
    found = (path for path in PACKAGE.rglob("*") if path.suffix in SUFFIXES or path.name == "example.jpg")
    return {path.relative_to(PACKAGE.parent).as_posix(): path.read_bytes() for path in sorted(found)}


def project_file(name: str) -> bytes:
    """An installed package keeps a copy beside this file; a checkout has it at the top."""
    packaged = Path(__file__).with_name(name)
    return (packaged if packaged.exists() else PACKAGE.parent / name).read_bytes()


def wheel() -> bytes:
    """Lets someone who has only the model's repository run it. An installed package has no sources to build from."""
    lines = (line.partition("#")[0].strip() for line in project_file("requirements.txt").decode().splitlines())
    metadata = ["Metadata-Version: 2.1", "Name: fundus-demo", f"Version: {VERSION}", "License: AGPL-3.0-only"]
    metadata += [f"Requires-Python: >={PYTHON_VERSION}", *(f"Requires-Dist: {line}" for line in lines if line)]
    about = f"fundus_demo-{VERSION}.dist-info"
    files = code_files() | {
        f"{about}/METADATA": "\n".join([*metadata, ""]).encode(),
        f"{about}/WHEEL": b"Wheel-Version: 1.0\nGenerator: fundus-demo\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{about}/entry_points.txt": b"[console_scripts]\nfundus-demo = fundus_demo.cli:main\n",
        f"{about}/LICENSE": project_file("LICENSE"),
    }
    record = [f"{name},sha256={_digest(data)},{len(data)}\n" for name, data in files.items()]
    files[f"{about}/RECORD"] = "".join([*record, f"{about}/RECORD,,\n"]).encode()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in files.items():
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)  # undated, so pushes repeat
    return packed.getvalue()


def _digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
