"""A results folder: what the models read and, apart from that, what people decided. All else is a view of it."""

import itertools
import math
import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import Literal, Self, TypedDict, Unpack, get_args

from fundus_demo.core.errors import FundusError
from fundus_demo.core.geometry import Pixels
from fundus_demo.core.photograph import Eye, Photograph, Turn, is_positive
from fundus_demo.core.text import storable
from fundus_demo.files.archives import read_bytes
from fundus_demo.files.images import read_photograph
from fundus_demo.files.inputs import MASKS, OVERLAYS, RESULTS, SETTINGS, InputFile, find_inputs
from fundus_demo.files.paths import long_path, refuse_to_overwrite
from fundus_demo.measures.segmentation import Segmentation
from fundus_demo.pipeline.analysis import Analysis
from fundus_demo.pipeline.analyzer import Analyzer
from fundus_demo.present.exhibit import Exhibit
from fundus_demo.release.config import Release
from fundus_demo.study import measuring
from fundus_demo.study.entries import DOUBTFUL_FIRST, EVERYTHING, NO_FACTS, Entry, Facts, Judgement, Query
from fundus_demo.study.store import decisions, erasing, format_1, format_2, listing, places
from fundus_demo.study.store.database import DATABASE, Database
from fundus_demo.study.store.decisions import Author, Decision
from fundus_demo.study.store.outputs import Outputs
from fundus_demo.study.store.readings import Reading
from fundus_demo.study.store.rows import Gone, Rows
from fundus_demo.study.store.settings import FORMAT_VERSION, Options, RecordedRelease, Settings


class Changes(TypedDict, total=False):
    outlines: Segmentation | None
    eye: Eye
    mm_per_px: float | None
    verdict: Judgement | None
    fovea: tuple[float, float] | Literal["absent"] | None
    rival: Segmentation | None


class Study:
    """Open one with `open`, or make one with `start`. Any number of threads and processes may use it at once.

    Example:
        >>> study = Study.open("results")
        >>> entry = study.entries(Query(only="review"))[0]
        >>> study.decide(entry.key, verdict="accepted")
    """

    def __init__(self, folder: Path, settings: Settings) -> None:
        self.folder, self.settings, self.database = folder, settings, Database(folder)
        self.home, self.outputs = long_path(folder.resolve()), Outputs(folder, self.database)

    @classmethod
    def open(cls, folder: str | os.PathLike[str]) -> Self:
        """Open a results folder. One of an earlier format is brought up to date, and loses nothing."""
        folder = Path(folder)
        settings = Settings.stored_in(long_path(folder))
        if not settings:
            raise FundusError(f"{folder} is not a results folder: it has no readable {SETTINGS}.")
        study = cls(folder, replace(settings, format_version=FORMAT_VERSION))
        if settings.format_version < 2:
            format_1.take_in(folder, study.database, settings.options)
        if settings.format_version < 3:
            format_2.take_in(study.database, settings.options)
            study.settings.write(folder)
        return study

    @classmethod
    def start(cls, folder: Path, release: Release, options: Options, inputs: list[Path] | None = None) -> Self:
        """Make a study in `folder`, or go on with the one there if its readings were made in the same way."""
        wanted, stored = Settings.of(release, options, inputs), Settings.stored_in(folder)
        if stored is None:
            for name in (RESULTS, MASKS, OVERLAYS, SETTINGS, DATABASE):
                refuse_to_overwrite(folder / name)
            folder.mkdir(parents=True, exist_ok=True)
        elif differences := stored.differences(wanted):
            raise FundusError(
                f"The results in {folder} were made with other settings ({', '.join(differences)});"
                f" choose another --out, and add --decisions-from {folder} to keep what people decided."
            )
        else:
            asked = {name: getattr(options, name) or getattr(stored.options, name) for name in ("masks", "overlays")}
            wanted = replace(cls.open(folder).settings, options=replace(options, **asked))
        if wanted != stored:
            wanted.write(folder)
        study = cls(folder, wanted)
        study.database.create()
        study.database.note("config", release.config.model_copy(update={"training": {}}).model_dump_json())
        return study

    @cached_property
    def release(self) -> Release:
        """The release that made the readings, to name and describe. It cannot be run."""
        return RecordedRelease.of(self.settings, self.database.about("config"))

    @property
    def revision(self) -> int:
        """Grows with every change, whoever makes it."""
        return int(self.database.about("revision") or 0)

    @contextmanager
    def reading(self) -> Iterator[Rows]:
        with self.database.reading() as connection:
            yield Rows(connection, self.settings.options)

    @contextmanager
    def writing(self, revises: bool = True) -> Iterator[Rows]:
        with self.database.writing(revises) as connection:
            yield Rows(connection, self.settings.options)

    def add(self, analyzer: Analyzer, file: InputFile, group: str = "", facts: Facts = NO_FACTS) -> Entry:
        """Measure one file in this thread. If another picture has its name, this one's is numbered."""
        self._check_models(analyzer)
        options = replace(self.settings.options, masks=False, overlays=False)
        with self.reading() as rows:
            turn = rows.turn_of(places.key_and_size(file)[0])
        outcome = measuring.measure(analyzer, options, measuring.Task(file, facts, turn))
        with self.writing() as rows:
            for name in numbered(storable(file.name)):
                if not (taken := rows.named(name, group)) or (taken.key and taken.key == outcome.entry.key):
                    break
            number = rows.put(name, places.stored(self.home, file.path), facts, outcome, group)
            rows.redraw(number)
        return self.entry(number)

    def remove(self, ids: Iterable[int]) -> None:
        """Take files off the list, and forget all about each picture that no other file shows."""
        with self.writing() as rows:
            for number in ids:
                rows.remove(number)

    def erase(self, people: Collection[str]) -> int:
        """Forget these people for good, listed or not, and say how many files were theirs. Export afterwards."""
        return erasing.erase(self.database, self.outputs, people)

    def entries(self, query: Query = DOUBTFUL_FIRST, offset: int = 0, limit: int | None = None) -> list[Entry]:
        with self.database.reading() as connection:
            selected = listing.select(connection, query, offset, limit)
        return listing.entries_from(selected)  # once writers no longer wait

    def tally(self, query: Query = EVERYTHING) -> Counter[str]:
        """How many have each status and each decision, how many are "undecided", and "all"."""
        with self.database.reading() as connection:
            return listing.tally(connection, query)

    def entry(self, number: int) -> Entry:
        with self.reading() as rows:
            return rows.entry(number)

    def analysis(self, number: int) -> Analysis:
        """With every decision applied. It reads no photograph and runs no model."""
        with self.reading() as rows:
            return rows.analysis(rows.entry(number))

    def pixels(self, number: int) -> Pixels:
        """The picture that the outlines are on."""
        return self.exhibit(number).pixels

    def exhibit(self, number: int) -> Exhibit:
        entry, analysis = self.entry(number), self.analysis(number)
        pixels = self.photograph(entry).turned(analysis.turn).pixels
        return Exhibit(entry.name, pixels, analysis, entry.person, entry.date)

    def decision(self, key: str) -> Decision:
        with self.reading() as rows:
            return rows.decisions.on(key)

    def decide(
        self,
        key: str,
        *,
        drawn_at: Turn | None = None,
        by: Author | str | None = None,
        check: Callable[[Decision], None] | None = None,
        **changes: Unpack[Changes],
    ) -> None:
        """Save a person's word on a picture, under every name that it has. It is on the disk when this returns.

        Args:
            key: An entry's `key`.
            drawn_at: The turn of the picture that outlines or a fovea were drawn on. The default is its present one.
            by: Who decided.
            check: Is shown the present decision while nobody else can change it, and may raise to save nothing.
            changes: Any of `outlines`, `fovea`, `eye`, `mm_per_px` and `verdict`, or a `rival`: outlines that wait
                for a choice. What is left out stays as it is. None, or "unknown" for the eye, takes a decision back.

        Example:
            >>> study.decide(entry.key, eye="left", verdict="accepted")
        """
        _check(changes)
        with self.writing() as rows:
            if not (entries := rows.showing(key)):
                raise Gone
            if check:
                check(rows.decisions.on(key))
            measured = {field: value for field, value in changes.items() if field != "verdict"}
            for field, value in measured.items():
                context = {}
                if value and field in ("outlines", "rival", "fovea"):
                    analysis = rows.analysis(entries[0])
                    context["drawn_at"] = turn = analysis.turn if drawn_at is None else drawn_at
                    drawn = decisions.turned(value, analysis.turn - turn) if isinstance(value, Segmentation) else None
                    if drawn and not decisions.fits(drawn, analysis):
                        raise FundusError("The outlines were drawn on a picture of another size.")
                rows.decisions.save(key, field, value, by, **context)
            for entry in entries if measured else ():
                rows.measure_again(entry)
            if "verdict" in changes:
                entries = rows.showing(key)
                rows.decisions.save(key, "verdict", changes["verdict"], by, vcdr_seen=entries[0].vcdr)
                for entry in entries:
                    rows.judge_again(entry)

    def turn(
        self,
        key: str,
        turn: Turn,
        analyzer: Analyzer,
        by: Author | str | None = None,
        check: Callable[[Decision], None] | None = None,
    ) -> None:
        """Read the picture again, `turn` degrees clockwise from how its file has it. A correction turns with it."""
        self._check_models(analyzer)
        with self.reading() as rows:
            if not (entries := rows.showing(key)):
                raise Gone
        reading = Reading.of(analyzer.analyze(self.photograph(*entries), turn=turn))
        with self.writing() as rows:
            if check:
                check(rows.decisions.on(key))
            rows.keep_reading(key, turn, reading)
            rows.decisions.save(key, "turn", None if turn == rows.options.turn else turn, by)
            for entry in rows.showing(key):
                rows.measure_again(entry)

    def paths(self, entries: Iterable[Entry]) -> dict[str, Path]:
        """Where each one's file was last seen, by its name."""
        return {entry.name: places.found(self.home, entry.place) or Path(entry.name) for entry in entries}

    def find_again(self, paths: list[Path]) -> int:
        """Look in these folders for photographs that have moved, and say how many were found."""
        return places.find_again(self.database, self.home, find_inputs(paths).photographs)

    def photograph(self, *entries: Entry) -> Photograph:
        """As a file has it, before any turn. A file that has changed since it was measured is refused."""
        for entry in entries:
            with suppress(OSError):
                path = places.found(self.home, entry.place)
                if path and places.content_key(data := read_bytes(path)) == entry.key:
                    return read_photograph(data, name=entry.name)
        raise FundusError(f"{entry.name} has moved or changed since it was measured; say where it is with --photos.")

    def _check_models(self, analyzer: Analyzer) -> None:
        """The same weights will do, whichever version runs them."""
        made, config = self.settings, analyzer.release.config
        weights = {config.sha256.get(file) for file in config.files_needed()}
        same = analyzer.release.digest == made.model_digest or weights <= set(self.release.config.sha256.values())
        # A release that was trained on one window uses it whatever it is asked for.
        if not same or (config.window == "detector" and analyzer.roi != made.options.roi):
            raise FundusError(
                f"This study was measured with the model {made.model_name}, revision {made.model_revision}, and"
                f" --roi {made.options.roi}. Readings are never mixed, so give that model with --model."
            )


def numbered(name: str) -> Iterator[str]:
    """The name, and then the names that a file manager would give to its namesakes."""
    yield name
    suffix = PurePosixPath(name).suffix
    yield from (f"{name.removesuffix(suffix)} ({number}){suffix}" for number in itertools.count(2))


def _check(changes: Changes) -> None:
    if unknown := set(changes) - set(Changes.__annotations__):
        raise TypeError(f"{', '.join(unknown)} cannot be decided")
    if changes.get("eye", "unknown") not in get_args(Eye) or changes.get("verdict") not in (None, *get_args(Judgement)):
        raise FundusError("An eye is left, right or unknown, and a verdict is accepted or rejected.")
    if (scale := changes.get("mm_per_px")) is not None and not is_positive(scale):
        raise FundusError("A scale is a positive number of millimetres per pixel, such as 0.006.")
    for drawn in filter(None, (changes.get("outlines"), changes.get("rival"))):
        if not (drawn.disc and drawn.cup and drawn.disc.area * drawn.cup.area > 0):
            raise FundusError("A correction needs both a disc and a cup.")
    if (fovea := changes.get("fovea")) not in (None, "absent") and not (
        isinstance(fovea, tuple | list) and len(fovea) == 2 and all(map(math.isfinite, fovea))
    ):
        raise FundusError('A fovea is its (x, y) in pixels, or "absent".')
