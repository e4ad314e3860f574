"""The two addresses that other systems ask without signing in: /healthz and the public key."""

from collections.abc import Callable

from django.conf import settings
from django.db import Error as DatabaseError
from django.http import HttpRequest, HttpResponseBase, JsonResponse
from django.views.decorators.cache import cache_control, never_cache
from django.views.decorators.http import require_safe

from workbench.apps.runs.identity import public_key
from workbench.apps.runs.models import Pulse

_REDIS_SECONDS = 2


@require_safe
@never_cache
def healthz(request: HttpRequest) -> JsonResponse:
    """200 once the web process, the database, a worker and any Redis are all up."""
    try:
        parts = {"web": True, "database": True, "worker": Pulse.is_recent()}
    except DatabaseError:
        parts = {"web": True, "database": False, "worker": False}
    if settings.REDIS_URL:
        parts["redis"] = _redis_answers()
    return JsonResponse(parts, status=200 if all(parts.values()) else 503)


class HealthFirst:
    """Middleware that answers /healthz first. A load balancer asks by an address of its own
    choosing, so no Host is refused here."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        is_probe = request.path == "/healthz" and request.method in ("GET", "HEAD")
        return healthz(request) if is_probe else self.get_response(request)


def _redis_answers() -> bool:
    from redis import Redis, RedisError
    from redis.backoff import NoBackoff
    from redis.retry import Retry

    try:
        with Redis.from_url(
            settings.REDIS_URL,
            socket_timeout=_REDIS_SECONDS,
            socket_connect_timeout=_REDIS_SECONDS,
            retry=Retry(NoBackoff(), 0),
        ) as client:
            return bool(client.ping())
    except (RedisError, OSError, ValueError):
        return False


@require_safe
@cache_control(public=True, max_age=300)
def jwks(request: HttpRequest) -> JsonResponse:
    """/.well-known/jwks.json: the key with which others verify `identity: starter` tokens."""
    return JsonResponse({"keys": [public_key()]})
