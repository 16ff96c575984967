from pathlib import Path

import pytest

from fundus_demo.study import exports
from fundus_demo.study.entries import Entry
from fundus_demo.study.store.rows import Outcome
from fundus_demo.study.store.settings import Options
from fundus_demo.study.study import Study


@pytest.fixture
def made_up(analyzer, tmp_path, monkeypatch):
    """Makes and exports the study `out` from each file's facts and its row's cells. No model runs."""
    monkeypatch.chdir(tmp_path)

    def make(files):
        study = Study.start(Path("out"), analyzer.release, Options())
        with study.writing() as rows:
            for name, (facts, cells) in files.items():
                vcdr = cells.get("vcdr")
                usual = {"key": name, "eye": facts.eye, "vcdr_model": vcdr, "status": "ok" if vcdr else "declined"}
                rows.put(name, f"../{name}".encode(), facts, Outcome(Entry(**usual | cells)))
        exports.bring_up_to_date(study)
        return study

    return make


@pytest.fixture
def summary():
    return lambda: " ".join(Path("out/summary.html").read_text("utf-8").split())
