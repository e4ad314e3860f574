"""Every failure as {"code", "message"} and its details."""

import logging
from typing import Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, JsonResponse
from django.views.decorators.csrf import csrf_exempt
from rest_framework.exceptions import APIException, NotAuthenticated
from rest_framework.response import Response

from workbench.apps.accounts.errors import Refusal
from workbench.core.language.codec import BadValue
from workbench.core.model.problems import ProblemsError
from workbench.infra import full_disk

log = logging.getLogger(__name__)


def answer_error(error: Exception, context: dict[str, Any]) -> Response:
    match error:
        case Refusal():
            return _answer(error.status, error.code, error.message, **error.details())
        case ProblemsError():
            more = f" (and {len(error.problems) - 1} more)" if error.problems[1:] else ""
            return _answer(422, "problems", f"{error.problems[0]}{more}", problems=error.problems)
        case BadValue():
            return _answer(400, "invalid", str(error))
        case RequestDataTooBig():
            limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE // 2**20
            return _answer(413, "too-large", f"The request is over the limit of {limit} MB.")
        case NotAuthenticated():
            message = "Send an API key in X-API-KEY, or as Authorization: Bearer."
            return _answer(401, "not-authenticated", message)
        case APIException():
            code = str(error.default_code).replace("_", "-")
            return _answer(error.status_code, code, str(error.detail))
    log.error("Fault in %s", context["request"].path, exc_info=error)
    if full_disk.is_the_cause(error):
        return _answer(full_disk.STATUS, full_disk.CODE, full_disk.MESSAGE)
    return _answer(500, "server-error", "The server met a fault. Its log has the details.")


@csrf_exempt
def no_such_route(request: HttpRequest) -> JsonResponse:
    message = "There is no such route. /api/v1/docs lists them."
    return JsonResponse({"code": "not-found", "message": message}, status=404)


def _answer(status: int, code: str, message: str, **details: object) -> Response:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return Response({"code": code, "message": message, **details}, status, headers=headers)
