"""Where a batch's job runs: in processes on this machine, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Generator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import suppress
from itertools import islice
from pathlib import Path

import cv2

from fundus_demo.core.errors import FundusError
from fundus_demo.study.measuring import Job, Task
from fundus_demo.study.store.rows import Outcome

Outcomes = Generator[Outcome]

TASKS_ON_A_CLUSTER = 1024
CONNECT_SECONDS = 20
# For each worker. Enough that none is idle while this process waits for the disk, or for one slow file.
TASKS_AHEAD = 32


def in_processes(job: Job, tasks: list[Task], count: int) -> Outcomes:
    """In the order of the tasks. When a worker dies the next file is tried alone, to find the one that kills."""
    if len(tasks) == 1:
        yield job(tasks[0])  # starting a process would take longer than the file
        return
    left = deque(tasks)
    while left:
        with suppress(BrokenProcessPool):
            for outcome in _in_a_pool(job, list(left), min(count, len(left))):
                left.popleft()
                yield outcome
            return
        try:
            yield from _in_a_pool(job, [suspect := left.popleft()], 1)
        except BrokenProcessPool:
            yield _died(suspect)


def _in_a_pool(job: Job, tasks: list[Task], count: int) -> Outcomes:
    # Forking saves each worker the imports, but a lock that another thread holds would stay locked in the copy.
    has_one_thread = len(list(Path("/proc/self/task").glob("*"))) == 1
    context = multiprocessing.get_context("fork" if has_one_thread else "spawn")
    with ProcessPoolExecutor(count, context, _start_worker) as pool:
        yield from pool.map(job.__call__, tasks, buffersize=TASKS_AHEAD * count)


def _start_worker() -> None:
    def end_with_the_command() -> None:
        multiprocessing.parent_process().join()  # type: ignore[union-attr]
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the command to handle
    cv2.setNumThreads(1)
    threading.Thread(target=end_with_the_command, daemon=True).start()


def on_cluster(job: Job, tasks: list[Task], scheduler: str) -> Outcomes:
    """Dask gives a dead worker's files to another, and gives up only on a file that kills several."""
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise FundusError('--scheduler needs the cluster extra: pip install ".[cluster]" in a checkout.') from error
    with Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False) as client:
        started = ((task, client.submit(job, task, pure=False)) for task in tasks)
        pending = deque(islice(started, TASKS_ON_A_CLUSTER))
        while pending:
            task, future = pending.popleft()
            pending.extend(islice(started, 1))
            try:
                yield future.result()
            except KilledWorker:
                yield _died(task)


def _died(task: Task) -> Outcome:
    reason = f"The worker died while reading {task.name}, perhaps for lack of memory; the same command tries it again."
    return Outcome.error(reason, "the worker died")
