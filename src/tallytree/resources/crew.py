"""Threads that work in step on memory that they share."""

import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from tallytree.resources.workers import LISTENING_SECONDS, THREADS, check_stop


def in_step(task: Callable[[int, threading.Barrier], None], members: int) -> None:
    """Run task(number, barrier) on so many threads at once. One that fails releases the others."""
    barrier, started, complete = threading.Barrier(members), list[int](), threading.Event()

    def member(number: int) -> None:
        started.append(number)
        if len(started) == members:
            complete.set()
        try:
            while not complete.wait(LISTENING_SECONDS):  # after Ctrl-C, the others never start
                check_stop()
            with suppress(threading.BrokenBarrierError):
                task(number, barrier)
        except BaseException:
            barrier.abort()
            raise

    if members == 1 and threading.current_thread() is not threading.main_thread():
        member(0)
    else:
        deque(THREADS.map(member, ((n,) for n in range(members)), members, ordered=False), 0)
