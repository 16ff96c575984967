"""A study's rows in memory, for the exports to share."""

import json
from dataclasses import dataclass
from typing import NamedTuple, Self

from fundus_demo.study.cohort.calibration import Calibration
from fundus_demo.study.columns import CALIBRATED, RESULT_COLUMNS, Record
from fundus_demo.study.entries import Query
from fundus_demo.study.study import Study


class Capture(NamedTuple):
    """One photograph. `cells` has every column of results.csv."""

    id: int
    key: str | None
    cells: Record

    @property
    def usable(self) -> bool:
        return self.cells.get("vcdr") is not None and self.cells.get("decision") != "rejected"


@dataclass(frozen=True)
class Records:
    """`others` names the columns that came from a sheet."""

    captures: list[Capture]
    others: list[str]
    calibration: Calibration | None

    @classmethod
    def of(cls, study: Study, group: str | None = None, search: str = "") -> Self:
        captures, others, query = [], dict[str, str](), Query(search, "added", group=group)
        calibration = Calibration.stored_in(study)
        for number, key, name, stored_facts, stored_cells in study.select("id, key, name, facts, cells", query):
            facts, cells = json.loads(stored_facts), json.loads(stored_cells)
            cells.update(facts["others"], file=name, person=facts["person"], date=facts["date"])
            others.update(facts["others"])
            if calibration:
                cells[CALIBRATED] = calibration.applied(key, cells)
            captures.append(Capture(number, key, cells))
        return cls(captures, list(others), calibration)

    @property
    def further_columns(self) -> list[str]:
        return [*self.others, CALIBRATED] if self.calibration else self.others

    @property
    def columns(self) -> list[str]:
        known = [name for name in ("person", "date") if any(capture.cells[name] for capture in self.captures)]
        return [*RESULT_COLUMNS, *known, *self.further_columns]
