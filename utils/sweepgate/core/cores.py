"""Shares long work with a second core.

A forked copy of this process starts with all that has been read and parsed. It works from the end of the list
and this process from the start, until they meet. Whatever the copy does not deliver is done here, so results
and failures are the same as without it.
"""

from __future__ import annotations

import gc
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import takewhile
from mmap import mmap
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

T = TypeVar("T")
R = TypeVar("R")

_WORTH_A_FORK = 0.05  # seconds of work so far


def map_on_two_cores(function: Callable[[T], R], items: Sequence[T], *, at_once: bool = False) -> list[R]:
    """The function may run twice for an item. It must change only caches, and its results must pickle.

    The copy starts when the work has proved long, or `at_once`.
    """
    first: list[R] = []
    last: list[R] = []
    started, helper = time.process_time(), None
    with ExitStack() as stack, mmap(-1, len(items) + 1) as begun:  # both processes see it
        while (left := len(items) - len(first) - len(last)) > 0:
            is_long = at_once or time.process_time() - started > _WORTH_A_FORK
            if is_long and not helper and left > 1 and _can_fork():
                with suppress(OSError):  # the machine allows no more processes
                    helper = stack.enter_context(_helper(function, items, begun))
            if helper and begun[len(first)]:
                with suppress(EOFError, OSError):
                    last.append(helper.recv())
                    continue
            begun[len(first)] = True
            first.append(function(items[len(first)]))
            with suppress(EOFError, OSError):  # it has finished, or failed
                while helper and helper.poll():
                    last.append(helper.recv())
    return first + last[: len(items) - len(first)][::-1]


def _can_fork() -> bool:
    """A copy would inherit the locks of other threads, and never see them released."""
    return hasattr(os, "fork") and threading.active_count() == 1 and (os.cpu_count() or 1) > 1


@contextmanager
def _helper(function: Callable[[T], R], items: Sequence[T], begun: mmap) -> Iterator[Connection[None, R]]:
    import multiprocessing

    def work() -> None:
        receiver.close()
        gc.freeze()  # A collection would copy every page that the two processes share.
        with suppress(BaseException):  # The other process comes to the same fault, and reports it.
            for index in takewhile(lambda index: not begun[index], reversed(range(len(items)))):
                begun[index] = True
                sender.send(function(items[index]))

    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("fork").Process(target=work)
    with receiver:
        with sender:
            process.start()
        try:
            yield receiver
        finally:
            process.kill()
            process.join()
