"""Starts an analysis's process and follows it. A thread could not be stopped; a process can."""

import itertools
import logging
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import datetime
from multiprocessing.connection import Connection, Pipe
from typing import Any

from django.conf import settings

from workbench.adapters.world import World
from workbench.apps.analyses.kinds import AnalysisKind, AnalysisStatus
from workbench.apps.analyses.models import Analysis
from workbench.apps.analyses.work.messages import (
    AnalysisRequest,
    Channel,
    Ended,
    Order,
    Reply,
    Step,
)
from workbench.apps.projects.blobs import StoredFiles
from workbench.apps.projects.events import Topic, announce
from workbench.apps.projects.snapshots import snapshot_of
from workbench.apps.runs.outside import Starter, world_for
from workbench.apps.runs.work.jobs import fault_message
from workbench.core.formats.hashing import installed_mark
from workbench.core.formats.layout import is_recording, owner_of
from workbench.core.model.effects import CannotRun, SignInLapsed
from workbench.core.plugins import OTHER_PLUGINS
from workbench.infra import children
from workbench.infra.data_folder import data_folder

log = logging.getLogger(__name__)

_AT_ONCE = 16
_OPENS = ("open_agent", "open_remote", "open_simulator")
CHILD = children.command("workbench.apps.analyses.work.child")
_LOOK_SECONDS = 0.2
_ANNOUNCE_SECONDS = 1
# Anyone who may read can ask for it, and a request waits for it.
LONGEST_VERIFY = 120
_FILES_AT_ONCE = 100


class Worlds:
    """Does what is real for an analysis's process, through the same worlds as a test run."""

    def __init__(self, analysis: Analysis, send: Callable[[Reply], None]) -> None:
        self._analysis, self._send = analysis, send
        self._worlds: dict[str, World] = {}
        self._channels: dict[Channel, Any] = {}
        self._numbers = itertools.count()
        self._pool = ThreadPoolExecutor(_AT_ONCE, "analysis-outside")

    def serve(self, request: AnalysisRequest) -> None:
        """It answers from another thread, so that a slow script does not hold up Cancel."""
        target = request.target
        subject = self._channels.get(target) if isinstance(target, Channel) else self._world(target)
        self._pool.submit(lambda: self._send(self._reply(subject, request)))

    def close(self) -> None:
        """What is under way may finish, as a case may when its run is cancelled."""
        self._pool.shutdown(cancel_futures=True)
        for channel in self._channels.values():
            with suppress(CannotRun):
                channel.close()
        for world in self._worlds.values():
            world.close()

    def _world(self, name: str) -> World:
        if name not in self._worlds:
            job = self._analysis
            starter, revision = Starter(job.started_by, job.by_ai), snapshot_of(job.revision)
            own = (p for p in revision.files if is_recording(p) and owner_of(p) == name)
            self._worlds[name] = world_for(
                job.project, revision, name, job.environment, starter, recordings=own
            )
        return self._worlds[name]

    def _reply(self, subject: Any, request: AnalysisRequest) -> Reply:
        try:
            return Reply(request.number, self._use(subject, request))
        except CannotRun as refusal:
            # An adapter's own subclass might not unpickle, and the core tells none apart.
            return Reply(request.number, error=CannotRun(str(refusal)))
        except SignInLapsed as lapse:
            return Reply(request.number, error=lapse)
        except Exception as error:
            log.exception("An analysis broke in %s", request.member)
            return Reply(request.number, error=RuntimeError(fault_message(error)))

    def _use(self, subject: Any, request: AnalysisRequest) -> Any:
        if request.member == "close" and isinstance(request.target, Channel):
            closing = self._channels.pop(request.target, None)
            return closing and closing.close()
        member = getattr(subject, request.member)
        value = member(*request.args, **request.options) if callable(member) else member
        if request.member not in _OPENS:
            return value
        channel = Channel(next(self._numbers))
        self._channels[channel] = value
        return channel


class Stopped(Exception):
    def __init__(self, status: str, message: str) -> None:
        self.status, self.message = status, message


def run_apart(analysis: Analysis, now: datetime) -> Ended:
    """Raises Stopped if it was cancelled, ran out of time or died. Its process is gone by then."""
    order = _order(analysis, now)
    pipe, theirs = Pipe()
    lock = threading.Lock()

    def send(message: Order | Reply | dict[str, bytes]) -> None:
        # If it has died, the next read says so.
        with lock, suppress(OSError):
            pipe.send(message)

    worlds = Worlds(analysis, send)
    with pipe:
        with theirs:
            child = _start(theirs.fileno())
        try:
            for batch in _batches(analysis):
                send(batch)
            send(order)
            return _follow(analysis, pipe, worlds)
        finally:
            child.kill()
            child.wait()
            worlds.close()


def _batches(analysis: Analysis) -> Iterator[dict[str, bytes]]:
    """The files go first, a few at a time, so that the worker never holds a large suite whole."""
    entries = list(snapshot_of(analysis.revision).files.tree.items())
    for start in range(0, len(entries), _FILES_AT_ONCE):
        yield StoredFiles(dict(entries[start : start + _FILES_AT_ONCE])).read_all()


def _order(analysis: Analysis, now: datetime) -> Order:
    revision = snapshot_of(analysis.revision)
    if any(revision.has_other_plugins(*each) for each in analysis.seals.items()):
        raise CannotRun(OTHER_PLUGINS)
    return Order(
        kind=str(analysis.kind),
        name=analysis.automation.name_at(analysis.revision.number),
        files={},
        evidence=revision.evidence,
        environment=analysis.environment,
        now=now,
        seed=analysis.seed,
        examples=analysis.examples,
        plugins=installed_mark(),
    )


def _start(descriptor: int) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [*CHILD, str(descriptor)],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        pass_fds=[descriptor],
        env=children.environment()
        | {"HYPOTHESIS_STORAGE_DIRECTORY": str(data_folder() / "hypothesis")},
        # Ctrl+C is for the server. This one goes when its pipe closes.
        start_new_session=True,
    )


def _follow(analysis: Analysis, pipe: Connection, worlds: Worlds) -> Ended:
    limit = settings.ANALYSIS_SECONDS
    if analysis.kind == AnalysisKind.VERIFY:
        limit = min(limit, LONGEST_VERIFY)
    row = Analysis.objects.filter(pk=analysis.pk)
    started = next_look = next_announcement = time.monotonic()
    step: Step | None = None
    while True:
        if (now := time.monotonic()) >= next_look:
            next_look = now + _LOOK_SECONDS
            status, message = row.values_list("status", "message").get()
            if status != AnalysisStatus.RUNNING:
                raise Stopped(status, message)
            if now - started >= limit:
                raise Stopped(AnalysisStatus.NOT_DECIDED, _out_of_time(limit))
        if step and now >= next_announcement:
            row.update(done=step.done, total=step.total, doing=step.doing)
            announce(analysis.project_id, Topic.RUNS, analysis.pk)
            step, next_announcement = None, now + _ANNOUNCE_SECONDS
        match _hear(pipe):
            case Ended() as ended:
                return ended
            case Step() as step:
                pass
            case AnalysisRequest() as request:
                worlds.serve(request)


def _hear(pipe: Connection) -> object:
    try:
        return pipe.recv() if pipe.poll(_LOOK_SECONDS) else None
    except (EOFError, OSError):
        message = "The analysis died, perhaps for lack of memory. Nothing is decided. Run it again."
        raise Stopped(AnalysisStatus.INTERRUPTED, message) from None


def _out_of_time(limit: int) -> str:
    return (
        f"Not decided: the analysis was stopped at the limit of {limit} seconds. Split the rule "
        "set, or ask the server's admin about CASEWRIGHT_ANALYSIS_SECONDS."
    )
