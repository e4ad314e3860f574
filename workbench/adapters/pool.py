"""Work on every core, with its results in order, and with only a little of it held at a time."""

import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from workbench.core.model.problems import Problem, ProblemsError

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

T = TypeVar("T")
R = TypeVar("R")
MOST_WORKERS = 61  # all that Windows can wait for
_ITEMS_FOR_A_WORKER = 2
_AHEAD = 3
_DIED = (
    "A worker process ended before its work was done, so there is no result. "
    "If memory ran out, try fewer with --workers."
)
_work: Callable[[Any], Any]  # in a worker


def workers_for(items: int, wanted: int | None = None) -> int:
    """One for each core, or as many as are wanted, but none that would not repay its start."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    return max(1, min(wanted or cores, items // _ITEMS_FOR_A_WORKER, MOST_WORKERS))


@contextmanager
def pool(
    start: Callable[[], Callable[[T], R]], workers: int
) -> Iterator[Callable[[Iterable[T]], Iterator[R]]]:
    """Gives a `map`. Each worker calls `start` once, for the function that it then applies.

    `start`, the items and the results must pickle. With one worker no process is started. Enter it
    before starting any thread, such as a progress bar's: then the workers are forked, and ready at
    once. Raises ProblemsError if one of them dies.
    """
    if workers == 1:
        yield partial(map, start())
        return
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    can_fork = sys.platform == "linux" and threading.active_count() == 1
    context = get_context("fork" if can_fork else "spawn")
    executor = ProcessPoolExecutor(workers, context, _begin, (start,))
    try:
        executor.submit(int)  # which is when it forks
        yield partial(_in_order, executor, workers * _AHEAD)
    except BrokenProcessPool:
        raise ProblemsError([Problem("", 0, _DIED)]) from None
    finally:
        executor.shutdown(cancel_futures=True)


def _in_order(executor: "Executor", most: int, items: Iterable[T]) -> Iterator[Any]:
    waiting: deque[Future[Any]] = deque()
    for item in items:
        waiting.append(executor.submit(_apply, item))
        if len(waiting) >= most:
            yield _result(waiting.popleft())
    while waiting:
        yield _result(waiting.popleft())


def _result(future: "Future[Any]") -> Any:
    result, problems = future.result()
    if problems:
        raise ProblemsError(problems)
    return result


def _begin(start: Callable[[], Callable[[Any], Any]]) -> None:
    global _work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is for the parent, which ends the pool
    threading.Thread(target=_follow_parent, daemon=True).start()
    _work = start()


def _follow_parent() -> None:
    """A parent that is killed cannot end its workers."""
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _apply(item: object) -> tuple[Any, tuple[Problem, ...]]:
    try:
        return _work(item), ()
    except ProblemsError as error:
        return None, tuple(error.problems)
