"""Does what is real for an analysis's process, through the same worlds as a test run."""

import itertools
import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from workbench.adapters.world import World
from workbench.apps.analyses.models import Analysis
from workbench.apps.analyses.work.messages import Channel, Reply, Request
from workbench.apps.projects.snapshots import snapshot_of
from workbench.apps.runs.outside import Starter, world_for
from workbench.apps.runs.work.jobs import fault_message
from workbench.core.model.effects import CannotRun, SignInLapsed

log = logging.getLogger(__name__)

_AT_ONCE = 16
_OPENS = ("open_agent", "open_remote")


class Worlds:
    def __init__(self, analysis: Analysis, send: Callable[[Reply], None]) -> None:
        self._analysis, self._send = analysis, send
        self._worlds: dict[str, World] = {}
        self._channels: dict[Channel, Any] = {}
        self._numbers = itertools.count()
        self._pool = ThreadPoolExecutor(_AT_ONCE, "analysis-outside")

    def serve(self, request: Request) -> None:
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

    def _world(self, name: str) -> World:
        if name not in self._worlds:
            job = self._analysis
            starter, revision = Starter(job.started_by, job.by_ai), snapshot_of(job.revision)
            self._worlds[name] = world_for(job.project, revision, name, job.environment, starter)
        return self._worlds[name]

    def _reply(self, subject: Any, request: Request) -> Reply:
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

    def _use(self, subject: Any, request: Request) -> Any:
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
