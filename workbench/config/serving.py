"""`casewright serve`: Daphne in this process, and the worker in a child."""

import asyncio
import ipaddress
import os
import socket
from collections.abc import Callable
from urllib.parse import urlsplit

from channels.layers import get_channel_layer
from channels.routing import get_default_application
from daphne.server import Server, reactor, twisted_loop
from django.conf import settings
from django.db import connections

from workbench.apps.projects.services.first_start import admin_signin_link
from workbench.apps.projects.services.prepare_database import prepare_database
from workbench.apps.runs.models import Pulse
from workbench.config import bus
from workbench.config.collector import settle_collector
from workbench.config.data_folder import remember_address, server_address
from workbench.config.supervisor import Supervisor

_EVERYWHERE = {"0.0.0.0": "127.0.0.1", "::": "::1"}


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
