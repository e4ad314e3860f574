"""`casewright serve`: Daphne in this process, and the worker in a child that it supervises."""

import asyncio
import gc
import ipaddress
import json
import logging
import os
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from urllib.parse import urlsplit

from channels.layers import get_channel_layer
from channels.routing import get_default_application
from daphne.server import Server, reactor, twisted_loop
from django.conf import settings
from django.db import connections

from workbench.apps.projects.services.first_start import admin_signin_link
from workbench.apps.projects.services.prepare_database import prepare_database
from workbench.apps.runs.models import Pulse
from workbench.infra import bus, children
from workbench.infra.data_folder import remember_address, server_address

log = logging.getLogger(__name__)

_RESTART_SECONDS = 1
_EXIT_SECONDS = 5
_EVERYWHERE = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class Supervisor:
    """Keeps the child worker running, and carries tasks to it and events from it."""

    def __init__(self, on_exit: Callable[[], None], arguments: Sequence[str] = ()) -> None:
        self._arguments = arguments
        self._on_exit = on_exit
        self._child: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()
        self._stopping = threading.Event()

    def start(self) -> None:
        threading.Thread(target=self._supervise, name="supervisor", daemon=True).start()

    def send_task(self, task: str, argument: int | str) -> None:
        """A task that finds no child is not lost: each new child starts by sweeping."""
        with self._lock, suppress(OSError, ValueError):
            if self._child and self._child.stdin:
                self._child.stdin.write(json.dumps([task, argument]).encode() + b"\n")
                self._child.stdin.flush()

    def stop(self) -> None:
        with self._lock:
            self._stopping.set()
            child = self._child
        if child:
            self._end(child)

    def _supervise(self) -> None:
        while child := self._spawn():
            assert child.stdout
            with child.stdout:
                for line in child.stdout:
                    with suppress(ValueError):  # a child that is killed leaves half a line
                        bus.publish(*json.loads(line))
            self._end(child)
            if self._stopping.is_set():
                return
            log.warning("The worker exited with status %s. Starting another.", child.returncode)
            try:
                self._on_exit()
            except Exception:
                log.exception("Could not note that the worker is down")
            self._stopping.wait(_RESTART_SECONDS)

    def _spawn(self) -> subprocess.Popen[bytes] | None:
        with self._lock:
            if self._stopping.is_set():
                return None
            self._child = subprocess.Popen(
                [*children.command("workbench.config.worker"), *self._arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                # Ctrl-C reaches the server alone, which then closes the pipe.
                start_new_session=True,
            )
            return self._child

    def _end(self, child: subprocess.Popen[bytes]) -> None:
        assert child.stdin
        with suppress(OSError):
            child.stdin.close()
        try:
            child.wait(_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            child.kill()
            child.wait()


def settle_collector() -> None:
    """Call once started. A full pass over all that was imported would stall a page for 0.1 s."""
    gc.freeze()
    gc.set_threshold(20_000)
    # While another thread parses, a request waits this long after each of its queries.
    sys.setswitchinterval(0.0005)


def is_behind_a_proxy() -> bool:
    """Then other people reach it, wherever it listens."""
    public = urlsplit(settings.PUBLIC_URL or "").hostname
    return bool(settings.TRUSTED_PROXIES) or public not in (None, "localhost", "127.0.0.1", "::1")


def serve(listener: socket.socket, host: str, announce: Callable[[str, str | None], None]) -> None:
    """Serve until SIGINT or SIGTERM. `announce` is given the address and a sign-in link."""
    prepare_database()
    link = admin_signin_link()
    _take_address(host, listener.getsockname()[1])
    _forget_worker()

    is_local = ipaddress.ip_address(listener.getsockname()[0]).is_loopback
    settings.ON_LOOPBACK = is_local and not is_behind_a_proxy()
    supervisor = Supervisor(_forget_worker, ["--on-loopback"] if settings.ON_LOOPBACK else [])
    if not settings.REDIS_URL:
        bus.routes.task = supervisor.send_task
        bus.routes.event = _send_on_server_loop

    def ready() -> None:
        announce(server_address(), link and server_address() + link)

    server = _Server(listener, ready)
    supervisor.start()
    settle_collector()
    try:
        server.run()
    finally:
        supervisor.stop()


class _Server(Server):  # type: ignore[misc]
    """Daphne on a socket that is already bound. Its own `fd` endpoint knows only IPv4."""

    def __init__(self, listener: socket.socket, ready: Callable[[], None]) -> None:
        super().__init__(
            get_default_application(), endpoints=["adopted"], ready_callable=self._adopt
        )
        self.endpoints: list[str] = []
        self._listener = listener
        self._ready = ready

    def _adopt(self) -> None:
        os.set_blocking(self._listener.fileno(), False)
        reactor.adoptStreamPort(self._listener.fileno(), self._listener.family, self.http_factory)
        # The reactor has a copy. Ours would keep callers queueing once it has stopped listening.
        self._listener.close()
        # By then the reactor handles signals, so whoever has seen the link can stop us cleanly.
        reactor.callLater(0, self._ready)


def _take_address(host: str, port: int) -> None:
    name = _EVERYWHERE.get(host, host)
    name = f"[{name}]" if ":" in name else name
    # Listening everywhere with no public address given, we cannot know our own name.
    settings.ALLOWED_HOSTS.append("*" if host in _EVERYWHERE and not settings.PUBLIC_URL else name)
    remember_address(f"http://{name}:{port}")


def _forget_worker() -> None:
    """Keep /healthz from vouching for a worker that is gone."""
    if not settings.REDIS_URL:
        Pulse.objects.all().delete()
    connections.close_all()


def _send_on_server_loop(group: str, event: bus.Event) -> None:
    # The memory layer's queues wake their readers only when they are filled on the same loop.
    asyncio.run_coroutine_threadsafe(get_channel_layer().group_send(group, event), twisted_loop)
