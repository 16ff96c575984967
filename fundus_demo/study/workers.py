"""Where a batch's job runs: in processes on this machine, or on a Dask cluster."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Generator
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack
from queue import SimpleQueue

import cv2

from fundus_demo.core.errors import FundusError
from fundus_demo.core.parallel import map_in_order, run_ahead
from fundus_demo.files.inputs import InputFile
from fundus_demo.study.job import Job, Outcome

Outcomes = Generator[Outcome, None, None]

TASKS_ON_A_CLUSTER = 1024
CONNECT_SECONDS = 20


def in_processes(job: Job, files: list[InputFile], workers: int, fork: bool) -> Outcomes:
    """Each process has an executor to itself, so one that dies takes only its own file with it.

    `fork` saves each worker the imports, and is safe only in a process that has done nothing else yet.
    """
    if len(files) == 1:
        yield job(files[0])  # starting a process would take longer than the file
        return
    idle: SimpleQueue[ProcessPoolExecutor] = SimpleQueue()

    def start(method: str) -> ProcessPoolExecutor:
        process = stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context(method), _settle_in))
        process.submit(int)  # it starts with its first task
        return process

    def run(file: InputFile) -> Outcome:
        process = idle.get()
        try:
            return process.submit(job, file).result()
        except BrokenProcessPool:
            process = start("spawn")
            return _died(file)
        finally:
            idle.put(process)

    with ExitStack() as stack:
        for _ in files[:workers]:
            idle.put(start("fork" if fork and sys.platform == "linux" else "spawn"))
        yield from map_in_order(run, files, workers)


def on_cluster(job: Job, files: list[InputFile], scheduler: str) -> Outcomes:
    """Dask gives a dead worker's files to another, and gives up only on a file that kills several."""
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise FundusError('--scheduler needs the cluster extra: pip install ".[cluster]" in a checkout.') from error
    with Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False) as client:
        started = ((file, client.submit(job, file, pure=False)) for file in files)
        for file, future in run_ahead(started, TASKS_ON_A_CLUSTER):
            try:
                yield future.result()
            except KilledWorker:
                yield _died(file)


def _died(file: InputFile) -> Outcome:
    return Outcome.error(f"The worker died while reading {file.path.name}; the same command tries it again.")


def _settle_in() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to handle
    cv2.setNumThreads(1)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
