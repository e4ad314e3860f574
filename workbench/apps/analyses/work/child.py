"""The process of one analysis. It has no database and no secrets: the worker does what is real.

It exits when its pipe closes, so it cannot outlive the worker.
"""

import itertools
import os
import sys
import threading
import time
import traceback
from concurrent.futures import Future
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

from workbench.apps.analyses.work.messages import (
    AnalysisRequest,
    Channel,
    Ended,
    Order,
    Reply,
    Step,
    never_enough,
)
from workbench.core.formats.hashing import installed_mark
from workbench.core.formats.loading import load_project
from workbench.core.language.codec import pack
from workbench.core.model.effects import CannotRun
from workbench.core.model.outside import AgentChannel, Outside, RemoteChannel, SimulatorChannel
from workbench.core.model.problems import ProblemsError
from workbench.core.plugins import OTHER_PLUGINS

_BETWEEN_STEPS = 0.2


def _members(*protocols: type) -> frozenset[str]:
    return frozenset(name for each in protocols for name in vars(each) if not name.startswith("_"))


_PROTOCOL = _members(Outside)
_OF_A_CHANNEL = _members(AgentChannel, RemoteChannel, SimulatorChannel)


class Worker:
    """The other end of the pipe. Cases that wait ask from threads of their own."""

    def __init__(self, pipe: Connection) -> None:
        self._pipe, self._lock = pipe, threading.Lock()
        self._numbers = itertools.count()
        self._waiting: dict[int, Future[Reply]] = {}
        self._next_step = 0.0
        threading.Thread(target=self._listen, daemon=True).start()

    def tell(self, message: Step | AnalysisRequest | Ended) -> None:
        with self._lock:
            self._pipe.send(message)

    def progress(self, done: int, total: int, doing: str) -> None:
        if (now := time.monotonic()) >= self._next_step:
            self._next_step = now + _BETWEEN_STEPS
            self.tell(Step(done, total, doing))

    def ask(self, target: str | Channel, member: str, /, *args: Any, **options: Any) -> Any:
        number = next(self._numbers)
        answered = self._waiting[number] = Future[Reply]()
        self.tell(AnalysisRequest(number, target, member, args, options))
        reply = answered.result()
        if reply.error:
            raise reply.error
        return _Far(self, reply.value) if isinstance(reply.value, Channel) else reply.value

    def _listen(self) -> None:
        try:
            while True:
                reply = self._pipe.recv()
                self._waiting.pop(reply.number).set_result(reply)
        finally:
            os._exit(0)


class _Far:
    """Stands for a world or a channel that is in the worker."""

    def __init__(self, worker: Worker, target: str | Channel, environment: str = "") -> None:
        self._worker, self._target, self.environment = worker, target, environment

    def say(self, message: str, actor: object, is_enough: object = None) -> Any:
        """`is_enough` cannot cross the pipe, so the worker hears each turn to its end."""
        return self._worker.ask(self._target, "say", message, actor, never_enough)

    def __getattr__(self, member: str) -> Any:
        if member not in (_OF_A_CHANNEL if isinstance(self._target, Channel) else _PROTOCOL):
            raise AttributeError(member)
        ask = partial(self._worker.ask, self._target, member)
        return ask() if member == "resume" else ask


def analyse(order: Order, worker: Worker) -> object:
    """Each is imported only if it is asked for: the solver and Hypothesis are slow to load."""
    if order.plugins != installed_mark():
        raise CannotRun(OTHER_PLUGINS)
    files, name, now, progress = order.files, order.name, order.now, worker.progress
    project = load_project(files).with_evidence(order.evidence)
    if order.kind == "verify":
        from workbench.core.analysis.verify import verify

        return verify(project, files, [name], now, progress)
    if order.kind == "mutate":
        from workbench.core.analysis.mutation import mutate

        return mutate(project, files, name, now, progress)
    if order.kind == "generate":
        from workbench.core.analysis.generating import generate

        return generate(project, files, name, now, progress)
    from workbench.core.analysis.safety import check_safety

    def outside_for(automation: str) -> Any:
        return _Far(worker, automation, order.environment)

    assert order.examples is not None
    return check_safety(
        project,
        files,
        [name],
        now,
        seed=order.seed,
        examples=order.examples,
        outside_for=outside_for,
        progress=progress,
    )


def main() -> None:
    pipe = Connection(int(sys.argv[1]))
    try:
        files: dict[str, bytes] = {}
        while isinstance(order := pipe.recv(), dict):
            files |= order
    except (EOFError, OSError):
        return
    if files:
        order.files.update(files)
    worker = Worker(pipe)
    try:
        ended = Ended(pack(analyse(order, worker)))
    except CannotRun as refusal:
        ended = Ended(refusal=str(refusal))
    except ProblemsError as error:
        ended = Ended(refusal=" ".join(map(str, error.problems[:3])))
    except Exception:
        ended = Ended(traceback=traceback.format_exc())
    worker.tell(ended)


if __name__ == "__main__":
    main()
