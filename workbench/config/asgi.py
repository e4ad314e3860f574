"""The application that Daphne serves: pages, the API and MCP over HTTP, and live updates."""

import sys
import warnings
from typing import Any

from django import setup
from django.db import connection

from workbench.config.handler import OneThreadHandler
from workbench.config.startup import configure


def _build() -> Any:
    configure()
    # WhiteNoise hands Django a file to read whole, which is fine for assets of our size.
    warnings.filterwarnings("ignore", "StreamingHttpResponse must consume synchronous iterators")
    setup(set_prefix=False)
    django: Any = OneThreadHandler()

    # These import models, so they have to wait until Django is set up.
    from channels.auth import AuthMiddlewareStack
    from channels.routing import ProtocolTypeRouter, URLRouter

    from workbench.config.middleware import RefetchesTakeTurns, logged
    from workbench.infra.origins import Receive, SameOrigin, Scope, Send
    from workbench.infra.proxies import behind_proxies
    from workbench.mcp.endpoint import PATHS, endpoint
    from workbench.web.once import finishing_writes
    from workbench.web.sockets import websocket_urlpatterns

    django = finishing_writes(django)
    if connection.vendor == "postgresql":
        django = RefetchesTakeTurns(django)

    async def http(scope: Scope, receive: Receive, send: Send) -> None:
        await (endpoint if scope["path"] in PATHS else django)(scope, receive, send)

    sockets = SameOrigin(AuthMiddlewareStack(URLRouter(websocket_urlpatterns)))
    served: Any = http
    if "daphne.server" in sys.modules:
        from workbench.config.middleware import Draining, limit_bodies

        limit_bodies()
        served = Draining(http)
    return behind_proxies(ProtocolTypeRouter({"http": logged(served), "websocket": sockets}))


application = _build()
