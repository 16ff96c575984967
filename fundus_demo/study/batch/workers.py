"""Where a batch's job runs: in processes on this machine, or on a Dask cluster."""

import multiprocessing
import signal
from collections import deque
from collections.abc import Generator
from contextlib import suppress
from multiprocessing.connection import Connection, wait
from pathlib import Path

import cv2

from fundus_demo.core.errors import FundusError
from fundus_demo.core.parallel import run_ahead
from fundus_demo.study.batch.job import Job
from fundus_demo.study.measuring import Task
from fundus_demo.study.store.outcome import Outcome

Outcomes = Generator[Outcome, None, None]

TASKS_ON_A_CLUSTER = 1024
CONNECT_SECONDS = 20
# Enough that a worker is not idle while this process waits for the disk.
TASKS_IN_HAND = 4
# How far the others may get ahead of one slow file, in tasks for each worker.
MAX_LEAD = 32


class Worker:
    """A process with a pipe to itself, so that one that dies takes only its own file with it."""

    def __init__(self, job: Job, others: list["Worker"]) -> None:
        forked = _has_one_thread()
        context = multiprocessing.get_context("fork" if forked else "spawn")
        self.pipe, theirs = context.Pipe()
        inherited = [worker.pipe for worker in (*others, self)] if forked else []
        self.process = context.Process(target=_serve, args=(job, theirs, inherited), daemon=True)  # type: ignore[attr-defined]
        self.process.start()
        theirs.close()
        self.in_hand: deque[int] = deque()

    def give(self, number: int, task: Task) -> None:
        self.in_hand.append(number)
        with suppress(OSError):  # its death shows when it is next heard from
            self.pipe.send(task)

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


def in_processes(job: Job, tasks: list[Task], count: int) -> Outcomes:
    """The outcomes in the order of the tasks."""
    if len(tasks) == 1:
        yield job(tasks[0])  # starting a process would take longer than the file
        return
    workers: list[Worker] = []
    waiting, done = deque(range(len(tasks))), dict[int, Outcome]()
    try:
        for wanted in range(len(tasks)):
            while wanted not in done:
                while waiting and len(workers) < min(count, len(tasks)):
                    workers.append(Worker(job, workers))
                while waiting and waiting[0] < wanted + MAX_LEAD * count:
                    freest = min(workers, key=lambda worker: len(worker.in_hand))
                    if len(freest.in_hand) >= TASKS_IN_HAND:
                        break
                    freest.give(waiting[0], tasks[waiting.popleft()])
                heard = wait([worker.pipe for worker in workers])
                for worker in [worker for worker in workers if worker.pipe in heard]:
                    try:
                        answer = worker.pipe.recv()
                    except (EOFError, OSError):
                        worker.stop()
                        workers.remove(worker)
                        if worker.in_hand:
                            lost = worker.in_hand.popleft()
                            done[lost] = _died(tasks[lost])
                        waiting = deque(sorted([*worker.in_hand, *waiting]))
                        continue
                    if isinstance(answer, FundusError):
                        raise answer
                    done[worker.in_hand.popleft()] = answer
            yield done.pop(wanted)
    finally:
        for worker in workers:
            worker.stop()


def on_cluster(job: Job, tasks: list[Task], scheduler: str) -> Outcomes:
    """Dask gives a dead worker's files to another, and gives up only on a file that kills several."""
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise FundusError('--scheduler needs the cluster extra: pip install ".[cluster]" in a checkout.') from error
    with Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False) as client:
        started = ((task, client.submit(job, task, pure=False)) for task in tasks)
        for task, future in run_ahead(started, TASKS_ON_A_CLUSTER):
            try:
                yield future.result()
            except KilledWorker:
                yield _died(task)


def _has_one_thread() -> bool:
    """Forking saves each worker the imports, but a lock that another thread holds would stay locked in the copy."""
    threads = Path("/proc/self/task")
    return threads.is_dir() and len(list(threads.iterdir())) == 1


def _died(task: Task) -> Outcome:
    reason = f"The worker died while reading {task.name}, perhaps for lack of memory; the same command tries it again."
    return Outcome.error(reason, "the worker died")


def _serve(job: Job, pipe: Connection, inherited: list[Connection]) -> None:
    """Runs until the command's end of the pipe closes, however the command ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the command to handle
    cv2.setNumThreads(1)
    for other in inherited:
        other.close()
    with suppress(EOFError, ConnectionError):
        while True:
            try:
                pipe.send(job(pipe.recv()))
            except FundusError as error:
                pipe.send(error)
