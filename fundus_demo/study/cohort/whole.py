"""A study at one moment, with all that follows from its rows. Each part is worked out once, when it is first needed."""

import json
from functools import cached_property

from fundus_demo.study.cohort.agreement import Agreement
from fundus_demo.study.cohort.calibration import GradersLine
from fundus_demo.study.cohort.distribution import Distribution
from fundus_demo.study.cohort.eyes import Eyes, eyes_of
from fundus_demo.study.cohort.flow import Stage, flow_of
from fundus_demo.study.cohort.people import People, people_of
from fundus_demo.study.entries import Query
from fundus_demo.study.store.database import GROUPS
from fundus_demo.study.study import Study


class Cohort:
    """`entries` are in their sheet's order, or as they were added, and calibrated if the study uses a line.

    Example:
        >>> Cohort(Study.open("results")).distribution.spreads[0].p97_5
    """

    def __init__(self, study: Study, group: str | None = None) -> None:
        self.study, self.entries = study, study.entries(Query(order="added", group=group))
        with study.reading() as rows:
            places = {name: place for place, name in enumerate(rows.sheets())}
        self.entries.sort(key=lambda entry: places.get(entry.name, len(places)))
        if line := GradersLine.used_by(study):
            line.add_columns(self.entries)
        self.line = line

    @cached_property
    def eyes(self) -> Eyes:
        return eyes_of(self.study, self.entries)

    @cached_property
    def people(self) -> People:
        return people_of(self.entries, self.eyes)

    @cached_property
    def flow(self) -> list[Stage]:
        return flow_of(self.entries, self.eyes, self.people)

    @cached_property
    def distribution(self) -> Distribution:
        return Distribution(self.entries, self.people, json.loads(self.study.database.about(GROUPS) or "null"))

    @cached_property
    def agreement(self) -> Agreement | None:
        return Agreement.of(self.study, self.entries)


def group_by(study: Study, columns: list[str]) -> None:
    """Choose the groups of percentiles.csv and the summary, from now on. With no columns they are the default ones."""
    distribution = Cohort(study).distribution
    for by in columns:
        distribution.check(by)
    study.database.note(GROUPS, json.dumps(columns or None))
