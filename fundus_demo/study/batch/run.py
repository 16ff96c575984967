"""Many photographs into a study. After any interruption, the same batch does what is left.

A file's pictures are written first, and its row is committed after them, with those of the last moment or two.
"""

import errno
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout
from tqdm import tqdm

from fundus_demo.core.errors import FundusError
from fundus_demo.core.parallel import usable_cores
from fundus_demo.files.inputs import InputFile
from fundus_demo.release.config import Release
from fundus_demo.study.batch import workers
from fundus_demo.study.batch.plan import Plan, Step, make_plan
from fundus_demo.study.entries import EVERYTHING, NO_FACTS, Facts
from fundus_demo.study.exports import folder
from fundus_demo.study.measuring import Job, Task
from fundus_demo.study.store import pictures
from fundus_demo.study.store.rows import Outcome
from fundus_demo.study.study import Study

MAX_DEFAULT_WORKERS = 16
COMMIT_SECONDS = 0.5
# results.csv is written afresh as the batch goes, but so seldom that it takes no more than this share of the time.
TABLE_SHARE = 0.01
LOCK = ".batch.lock"

tqdm.monitor_interval = 0  # its thread would keep the workers from being forked


class OtherPhotographs(FundusError):
    """The study holds other pictures under some of the batch's names."""


@dataclass(frozen=True)
class Batch:
    """Files to measure, with what is known about them.

    Args:
        facts: By each file's path. A file without any keeps those that the study has.
        replace: Whether a result gives way to that of another picture of the same name.
        processes: The default is one for each core, up to 16.
        scheduler: The address of a Dask cluster to run on instead.

    Example:
        >>> study = Study.start(Path("results"), release, Options())
        >>> Batch(release, find_inputs([Path("photos")]).photographs).run(study).statuses
    """

    release: Release
    files: list[InputFile]
    facts: dict[Path, Facts] = field(default_factory=dict)
    replace: bool = False
    processes: int | None = None
    scheduler: str | None = None

    def run(self, study: Study) -> "Done":
        with _alone(study):
            folder.refuse_an_edited_table(study)
            plan = make_plan(study, self.files, by_content=study.has_decisions)
            if plan.clashes and not self.replace:
                more = f" and {len(plan.clashes) - 1} more" if plan.clashes[1:] else ""
                raise OtherPhotographs(
                    f"{study.folder} holds the result of another {plan.clashes[0]}{more}."
                    " Choose another --out, or add --replace to measure the new ones in their place."
                )
            study.outputs.outdate(path for name in plan.clashes for path in pictures.every_path(name))
            self._restate(study, plan)
            try:
                kept = self._measure(study, plan.to_do)
            except BaseException:
                with suppress(FundusError, OSError):  # the first error is the one to tell
                    folder.write_results(study)
                raise
            notes = [*map(folder.left_alone, kept), *folder.bring_up_to_date(study)]
        if plan.unreachable:
            first, count = plan.unreachable[0].name, len(plan.unreachable)
            notes.append(f"{count} of the finished files, such as {first}, cannot be read now; the results are kept.")
        names = {step.name for step in (*plan.finished, *plan.unreachable, *plan.to_do)}
        statuses = Counter[str](entry.status for entry in study.entries(EVERYTHING) if entry.name in names)
        return Done(statuses, list(dict.fromkeys(notes)))

    def _restate(self, study: Study, plan: Plan) -> None:
        """Bring the finished rows' names, places and facts up to date, and see to pictures that are missing."""
        options = study.settings.options
        with study.writing() as rows:
            for file, name, place, _, held in plan.finished:
                assert held
                facts = self.facts.get(file.path, held.facts)
                # Columns that have changed places in the sheet do so in the exports too.
                if (name, place, repr(facts)) != (held.name, held.place, repr(held.facts)):
                    rows.restate(held.id, name, place, facts)
                wanted = pictures.paths(name, options.masks and held.vcdr is not None, options.overlays)
                if not all(map(study.outputs.exists, wanted)):
                    rows.redraw(held.id)
        for step in plan.finished:
            if step.held and step.name != step.held.name:
                study.outputs.remove(pictures.every_path(step.held.name))

    def _measure(self, study: Study, steps: list[Step]) -> list[str]:
        """Gives the pictures that were not written, because someone else's are in their place."""
        facts = [self.facts.get(step.file.path, NO_FACTS) for step in steps]
        captures = Counter((known.person, known.eye) for known in self.facts.values() if known.person)
        shown = pictures.sampled((step.name for step in steps), pictures.SAMPLE + 3)  # some will have no reading
        tasks = []
        with study.reading() as rows:
            for step, known in zip(steps, facts, strict=True):
                # A patch of an eye that was photographed again spares the comparison a second decoding.
                repeated = captures[known.person, known.eye] > (2 if known.eye == "unknown" else 1)
                file, turn = replace(step.file, name=step.name), rows.turn_of(step.key)
                tasks.append(Task(file, replace(known, others={}), turn, repeated, step.name in shown))
        model = "bundled" if self.release.is_bundled else str(self.release.folder.absolute())
        job = Job(model, self.release.digest, study.settings.version, study.settings.options)
        if self.scheduler:
            outcomes = workers.on_cluster(job, tasks, self.scheduler)
        else:
            outcomes = workers.in_processes(job, tasks, self.processes or min(usable_cores(), MAX_DEFAULT_WORKERS))
        with closing(outcomes), closing(Recorder(study)) as recorder:
            for step, known, outcome in zip(tqdm(steps, unit="photo", disable=None), facts, outcomes, strict=True):
                recorder.add(step, known, outcome)
        return recorder.kept


class Done(NamedTuple):
    """`statuses` counts all of the batch's files, whenever they were measured. `notes` are for the user."""

    statuses: Counter[str]
    notes: list[str]


class Recorder:
    """Commits outcomes in groups, because waiting for the disk takes longer than measuring a photograph."""

    def __init__(self, study: Study) -> None:
        self.study, self.kept = study, list[str]()
        self._pending: list[tuple[Step, Facts, Outcome]] = []
        self._next_commit = self._next_table = 0.0

    def add(self, step: Step, facts: Facts, outcome: Outcome) -> None:
        written = self.study.outputs
        try:
            if step.held:
                written.remove(set(pictures.every_path(step.name)) - set(outcome.files))
            self.kept += [name for name, data in outcome.files.items() if not written.write(name, data)]
        except OSError as error:
            if error.errno not in (errno.ENAMETOOLONG, errno.EINVAL):
                raise
            cause = "too long or odd for this disk to hold its masks or overlay"
            outcome = Outcome.error(f"The name {step.file.path.name} is {cause}.", f"a name that is {cause}")
        self._pending.append((step, facts, outcome))
        if time.monotonic() >= self._next_commit:
            self.close()
            if (started := time.monotonic()) >= self._next_table:
                folder.write_results(self.study)
                self._next_table = started + (time.monotonic() - started) / TABLE_SHARE
            self._next_commit = time.monotonic() + COMMIT_SECONDS

    def close(self) -> None:
        pending, self._pending = self._pending, []
        with self.study.writing() as rows:
            for step, facts, outcome in pending:
                rows.put(step.name, step.place, facts, outcome)


@contextmanager
def _alone(study: Study) -> Iterator[None]:
    try:
        with FileLock(study.folder / LOCK, blocking=False):
            yield
    except Timeout as error:
        raise FundusError(f"Cannot write to {study.folder}: another run is using it.") from error
