"""One try in the sandbox. It runs in the request, and nothing is stored."""

from collections.abc import Mapping
from contextlib import closing
from datetime import datetime
from typing import Any

import msgspec
from django.utils import timezone

from workbench.apps.accounts.actor import Actor
from workbench.apps.projects.models import Automation
from workbench.apps.projects.snapshots import Snapshot
from workbench.apps.runs.outside import Starter, without_secrets, world_for
from workbench.apps.runs.prompts import as_shown, require_discreet
from workbench.apps.runs.recordings import recording_paths
from workbench.apps.runs.runnable import choose_environment, runnable_draft
from workbench.core.formats.cases import read_case
from workbench.core.model.cases import Case
from workbench.core.model.results import CaseResult
from workbench.core.testing.runner import RunOptions, run_case


class SandboxRun(msgspec.Struct, frozen=True):
    revision: int
    case: Case
    result: CaseResult


def draft_case(actor: Actor, automation: Automation, document: Mapping[str, Any]) -> Case:
    """A case from plain data in the shape of a case file."""
    return read_case(runnable_draft(actor, automation).definitions, automation.name, document)


def sandbox_run(
    actor: Actor, automation: Automation, case: Case, environment: str | None = None
) -> SandboxRun:
    draft = runnable_draft(actor, automation)
    # A recording has a clock of its own, which its requests may hold.
    case = pinned(case, automation, None if case.replay else now())
    return SandboxRun(draft.number, case, run_once(actor, automation, draft, case, environment))


def run_once(
    actor: Actor, automation: Automation, revision: Snapshot, case: Case, environment: str | None
) -> CaseResult:
    """The caller has checked access, and pinned the case."""
    require_discreet(revision.definitions, case)
    environment = choose_environment(revision.definitions, environment)
    starter, paths = Starter.of(actor), recording_paths(revision, [case] * case.replay)
    world = world_for(
        automation.project, revision, automation.name, environment, starter, recordings=paths
    )
    options = RunOptions(environment=environment, trace=True)
    with closing(world):
        result = without_secrets(run_case(revision.definitions, case, options, world), world)
    return as_shown(actor, automation.project, [result])[0]


def now() -> datetime:
    return timezone.now().replace(microsecond=0)


def pinned(case: Case, automation: Automation, as_of: datetime | None) -> Case:
    """Fix the clock, so that the case can run again with the same outcome.

    The automation is fixed too: access was checked for this one, whichever the case names.
    """
    return msgspec.structs.replace(case, automation=automation.name, as_of=case.as_of or as_of)
