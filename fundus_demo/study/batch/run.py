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
from fundus_demo.study.batch.plan import Plan, Planned, make_plan
from fundus_demo.study.entries import EVERYTHING, NO_FACTS, Facts
from fundus_demo.study.exports import folder
from fundus_demo.study.measuring import Job, Task
from fundus_demo.study.store import pictures, places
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
        sheet: The sheet that lists the files. What it listed before, and lists no longer, leaves the study's rows.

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
    sheet: Path | None = None

    def run(self, study: Study) -> Done:
        with _alone(study):
            folder.refuse_an_edited_table(study)
            sheet = places.stored(study.home, self.sheet) if self.sheet else None
            plan = make_plan(study, self.files, sheet)
            if plan.clashes and not self.replace:
                more = f" and {len(plan.clashes) - 1} more" if plan.clashes[1:] else ""
                raise OtherPhotographs(
                    f"{study.folder} holds the result of another {plan.clashes[0]}{more}."
                    " Choose another --out, or add --replace to measure the new ones in their place."
                )
            self._restate(study, plan, sheet)
            try:
                kept = self._measure(study, plan.to_do)
                kept += self._measure(study, _turned_meanwhile(study, plan.to_do))
            except BaseException:
                with suppress(FundusError, OSError):  # the first error is the one to tell
                    folder.write_results(study)
                raise
            notes = [*map(folder.left_alone, kept), *folder.bring_up_to_date(study)]
        names = set(plan.names)
        statuses = Counter[str](entry.status for entry in study.entries(EVERYTHING) if entry.name in names)
        return Done(statuses, list(dict.fromkeys([*_account(study, plan), *notes])))

    def _facts(self, step: Planned) -> Facts:
        same = step.held if step.held and step.held.key in (None, step.key or step.held.key) else None
        return self.facts.get(step.file.path, same.facts if same else NO_FACTS)

    def _restate(self, study: Study, plan: Plan, sheet: bytes | None) -> None:
        """Bring the rows' names, places and facts up to date, and see to pictures that are missing."""
        options, done = study.settings.options, [*plan.finished, *plan.unreachable]
        renamed = [step.held for step in done if step.held and step.held.name != step.name]
        leaving = plan.unlisted + [step.held for step in plan.to_do if step.held and step.held.name != step.name]
        with study.reading() as rows:
            had = rows.former_keys() | {entry.name: entry.key for entry in (*renamed, *leaving)}
        had |= {step.name: step.held.key for step in (*done, *plan.to_do) if step.held and step.held.name == step.name}
        taken_over = [
            step.name for step in (*done, *plan.to_do) if step.key and had.get(step.name) not in (None, step.key)
        ]
        study.outputs.settle(path for name in taken_over for path in pictures.every_path(name))
        study.outputs.remove(path for entry in (*renamed, *leaving) for path in pictures.every_path(entry.name))
        with study.writing() as rows:
            for entry in leaving:
                rows.unlist(entry)
            for entry in renamed:
                rows.free_name(entry)
            if sheet:
                rows.list_in(sheet, plan.names, instead_of=plan.superseded)
            for step in done:
                name, held, facts = step.name, step.held, self._facts(step)
                assert held
                if not step.key:  # nor can its date be read
                    facts = replace(facts, taken=held.facts.taken)
                # Columns that have changed places in the sheet do so in the exports too.
                if (name, step.place, repr(facts)) != (held.name, held.place, repr(held.facts)):
                    rows.restate(held.id, name, step.place, facts)
                wanted = pictures.paths(name, options.masks and held.vcdr is not None, options.overlays)
                if step.key and not all(map(study.outputs.exists, wanted)):
                    rows.redraw(held.id)

    def _measure(self, study: Study, steps: list[Planned]) -> list[str]:
        """Gives the pictures that were not written, because someone else's are in their place."""
        if not steps:
            return []
        facts = list(map(self._facts, steps))
        captures = Counter((known.person, known.eye) for known in self.facts.values() if known.person)
        shown = pictures.sampled((step.name for step in steps), pictures.SAMPLE + 3)  # some will have no reading
        tasks = []
        with study.reading() as rows:
            for step, known in zip(steps, facts, strict=True):
                # A patch of an eye that was photographed again spares the comparison a second decoding.
                repeated = captures[known.person or "", known.eye] > (2 if known.eye == "unknown" else 1)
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
        self._pending: list[tuple[Planned, Facts, Outcome]] = []
        self._next_commit = self._next_table = 0.0

    def add(self, step: Planned, facts: Facts, outcome: Outcome) -> None:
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


def _turned_meanwhile(study: Study, steps: list[Planned]) -> list[Planned]:
    """Those whose pixels, once decoded, proved to be of a picture that a person has turned."""
    with study.reading() as rows:
        held = {entry.name: entry for key in rows.turned_but_unread() for entry in rows.showing(key)}
    return [step._replace(key=held[step.name].key, held=held[step.name]) for step in steps if step.name in held]


def _account(study: Study, plan: Plan) -> list[str]:
    """For the user: whatever the batch left out, left in or left behind."""
    with study.reading() as rows:
        replaced = [step.held for step in plan.to_do if step.held and step.held.decided_at]
        lost = [entry.name for entry in replaced if not rows.shows_pixels_of(entry.key)]
    names = set(plan.names)
    others = [entry.name for entry in study.entries(EVERYTHING) if entry.name not in names] if plan.superseded else []
    counted = {
        "Finished earlier but cannot be read now, and so kept as they were": [step.name for step in plan.unreachable],
        "No longer in the sheet, and so in no export until it lists them again": [each.name for each in plan.unlisted],
        "Not in this sheet, but added apart from it, and so still in the exports": others,
        "Replaced by other pixels, to which their decisions were not carried": lost,
    }
    return [f"{what}: {len(found)} of the files, such as {found[0]}." for what, found in counted.items() if found]


@contextmanager
def _alone(study: Study) -> Iterator[None]:
    try:
        with FileLock(study.folder / LOCK, blocking=False):
            yield
    except Timeout as error:
        raise FundusError(f"Cannot write to {study.folder}: another run is using it.") from error
