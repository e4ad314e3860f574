"""A project's audit log, for its owners."""

from datetime import datetime

from drf_spectacular.utils import OpenApiParameter
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from workbench.api.authentication import actor_of
from workbench.api.openapi import operation
from workbench.api.paging import PAGING, Page, page_of
from workbench.api.wire import Shape
from workbench.apps.accounts import models
from workbench.apps.projects.audit_log import AREAS, Via, in_words, list_entries
from workbench.apps.projects.queries import get_project

_FILTERS = [
    OpenApiParameter("user", str),
    OpenApiParameter("area", str, enum=list(AREAS)),
    OpenApiParameter("via", str, enum=[each.value for each in Via]),
]


class AuditEntry(Shape, frozen=True):
    """`key` is the prefix of the key that was used. `text` is `action` and `subject` in words."""

    id: int
    user: str
    key: str | None
    ai: bool
    action: str
    subject: str
    text: str
    created_at: datetime

    @classmethod
    def of(cls, row: models.AuditEntry) -> "AuditEntry":
        return cls(
            id=row.pk,
            user=row.user.username,
            key=row.key.prefix if row.key else None,
            ai=row.by_ai,
            action=row.action,
            subject=row.subject,
            text=in_words(row),
            created_at=row.created_at,
        )


class AuditLogView(APIView):
    @operation("listAuditEntries", Page[AuditEntry], parameters=[*_FILTERS, *PAGING])
    def get(self, request: Request, name: str) -> Response:
        """Who did what in the project, newest first."""
        actor = actor_of(request)
        filters = {each.name: request.query_params.get(each.name, "") for each in _FILTERS}
        rows, following = page_of(request, list_entries(actor, get_project(actor, name), **filters))
        return Response(Page([AuditEntry.of(row) for row in rows], following))
