"""Settings: the audit log, a page at a time."""

from django.core.paginator import Paginator

from workbench.apps.accounts.models import AuditEntry
from workbench.apps.projects import audit_log
from workbench.web.settings.access import Owned

PAGE_SIZE = 50
# The kinds of action whose subject ends with the id of something that has a page.
_PAGES = {"run": "/runs/", "execution": "/executions/"}


def section(owned: Owned) -> dict[str, object]:
    filters = {name: owned.query.get(name, "") for name in ("user", "area", "via")}
    entries = audit_log.list_entries(owned.actor, owned.project, **filters)
    page = Paginator(entries, PAGE_SIZE).get_page(owned.query.get("page"))
    return {
        "page": page,
        "entries": [(entry, audit_log.in_words(entry), _path(entry)) for entry in page],
        "filters": filters,
        "is_filtered": any(filters.values()),
        "people": audit_log.people_in(owned.actor, owned.project),
        "areas": list(audit_log.AREAS),
    }


def _path(entry: AuditEntry) -> str:
    start = _PAGES.get(entry.action.partition(".")[0])
    return start + entry.subject.rpartition(" ")[2] if start else ""
