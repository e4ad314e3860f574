"""Which cases wait for something outside, and how many of them may do so at once."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from workbench.core.connections import DEFAULT_CONCURRENCY, Role, plays
from workbench.core.expectations.checks import OwnCheck
from workbench.core.model.cases import Case
from workbench.core.model.definitions import Action, Assistant
from workbench.core.model.project import ParsedProject

T = TypeVar("T")
R = TypeVar("R")


def may_act(project: ParsedProject, case: Case) -> bool:
    """Whether it may touch the world, so that it must never be run again on its own."""
    automation = project.automations.get(case.automation)
    if isinstance(automation, Assistant) and not case.is_scripted:
        used = (project.connection(automation.connection, name) for name in project.environments)
        return case.skip is None and any(c and not plays(c.type, Role.MODEL) for c in used)
    return isinstance(automation, Action) and automation.is_runnable and case.skip is None


def waits(project: ParsedProject, case: Case) -> bool:
    is_live = (
        isinstance(project.automations.get(case.automation), Assistant) and not case.is_scripted
    )
    return is_live or case.allow_live_ai or may_act(project, case) or _calls_out(case)


def _calls_out(case: Case) -> bool:
    return case.user is not None or any(each.check == OwnCheck.key for each in case.expectations)


def width(project: ParsedProject, name: str, environment: str | None, asked: int | None) -> int:
    """How many of an automation's cases run at once. A connection's own limit always holds."""
    automation = project.automations.get(name)
    if isinstance(automation, Action) and automation.script:
        return asked or min(os.cpu_count() or 1, DEFAULT_CONCURRENCY)
    used = project.ai
    if isinstance(automation, Assistant):
        used = automation.connection
    elif isinstance(automation, Action) and automation.http:
        used = automation.http.connection
    connection = project.connection(used, environment) if used else None
    limit = connection.settings.get("concurrency") if connection else None
    return min(filter(None, (asked, limit)), default=DEFAULT_CONCURRENCY)


def in_threads(run: Callable[[T], R], cases: Iterable[T], threads: int) -> Iterator[R]:
    """In order. Enough are queued that one slow case does not leave the other threads idle."""
    if threads == 1:
        yield from map(run, cases)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads, "case")
    pending: deque[Future[R]] = deque()
    try:
        for case in cases:
            pending.append(pool.submit(run, case))
            if len(pending) > threads * 8:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)
