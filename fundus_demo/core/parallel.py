"""Work on many photographs at once, only a little ahead, so that memory stays flat and an interruption is quick."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_ahead(started: Iterable[Item], ahead: int) -> Iterator[Item]:
    """The items of a lazy iterable, each handed on only once `ahead` more have been started."""
    pending: deque[Item] = deque()
    for item in started:
        pending.append(item)
        if len(pending) > ahead:
            yield pending.popleft()
    yield from pending


def map_in_order(work: Callable[[Item], Result], items: Iterable[Item], threads: int) -> Generator[Result, None, None]:
    with ThreadPoolExecutor(threads) as pool:
        for future in run_ahead((pool.submit(work, item) for item in items), 2 * threads):
            yield future.result()
