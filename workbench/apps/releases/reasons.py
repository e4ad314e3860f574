"""Why something may not be published, released or promoted, and the page that mends it."""

from collections.abc import Iterable
from enum import StrEnum
from urllib.parse import quote, urlencode

import msgspec

from workbench.apps.accounts.errors import Conflict
from workbench.apps.projects.models import Automation, Project


class ReasonCode(StrEnum):
    PROBLEMS = "problems"
    UNACCEPTED = "unaccepted"
    NO_TESTS = "no-tests"
    NOT_RUN = "not-run"
    STALE = "stale"
    NOT_GREEN = "not-green"
    SCRIPTED_ONLY = "scripted-only"
    NOT_VERIFIED = "not-verified"
    VERIFY_ERROR = "verify-error"
    NEEDS_APPROVAL = "needs-approval"
    NEEDS_SAFETY = "needs-safety"
    RED = "red"
    UNPUBLISHED = "unpublished"
    HELD_BACK = "held-back"
    EMPTY = "empty"
    OUT_OF_ORDER = "out-of-order"
    REMOVED = "removed"
    CHANGED = "changed"


class Reason(msgspec.Struct, frozen=True):
    """Why a gate is shut. `path` is a page that shows what to do about it."""

    code: ReasonCode
    message: str
    path: str = ""


class Shut(Conflict):
    code = "gate-shut"

    def __init__(self, reasons: Iterable[Reason]) -> None:
        self.reasons = tuple(reasons)
        told = [{"code": each.code.value, "message": each.message} for each in self.reasons]
        super().__init__(" ".join(each.message for each in self.reasons), reasons=told)


def besides_approval(reasons: Iterable[Reason]) -> tuple[Reason, ...]:
    return tuple(reason for reason in reasons if reason.code is not ReasonCode.NEEDS_APPROVAL)


def project_page(project: Project, page: str, **query: str) -> str:
    return f"/p/{quote(project.name)}/{page}" + (f"?{urlencode(query)}" if query else "")


def workbench_of(automation: Automation, **query: str) -> str:
    return project_page(automation.project, f"{quote(automation.name)}/", **query)


def releases_of(automation: Automation) -> str:
    return project_page(automation.project, "releases", automation=automation.name)
