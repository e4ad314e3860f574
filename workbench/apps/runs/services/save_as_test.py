from collections.abc import Collection

import msgspec

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict, Invalid
from workbench.apps.projects.changes import Changes
from workbench.apps.projects.models import Automation
from workbench.apps.projects.services.edit_files import edit_files
from workbench.apps.projects.snapshots import Snapshot, numbered_snapshot
from workbench.apps.runs.runnable import require_sound, runnable_draft
from workbench.apps.runs.services.sandbox_run import now, pinned, run_once
from workbench.core.formats.adding_cases import add_case
from workbench.core.model.cases import Case
from workbench.core.model.definitions import Kind
from workbench.core.model.observation import Observation
from workbench.core.model.results import Verdict
from workbench.core.testing.capture import Picks, capture, default_picks
from workbench.core.testing.capture_chat import capture_chat, default_chat_picks


class SavedCase(msgspec.Struct, frozen=True):
    case_id: str
    path: str
    revision: int


def save_as_test(
    actor: Actor,
    automation: Automation,
    case: Case,
    case_id: str,
    picks: Picks | None = None,
    revision: int | None = None,
    suite: str = "saved",
    environment: str | None = None,
    observed: Observation | None = None,
    pinned_tools: tuple[str, ...] = (),
) -> SavedCase:
    """Write a case that expects what `case` did.

    Without `observed`, a rule set is run again on `revision`, the one the person watched, so that
    what is saved is what they saw even if the rules have changed since. Nothing else ever is.
    """
    project, case_id = automation.project, case_name(case_id)
    newest = runnable_draft(actor, automation)
    seen = newest if revision is None else numbered_snapshot(project, revision)
    if seen is None:
        raise Invalid(f"{project.name} has no revision {revision}.")
    require_sound(seen, automation)
    _require_same_name(automation, automation.name_at(seen.number))
    case = pinned(case, automation, now())
    observed = observed or _run_again(actor, automation, seen, case, environment)
    if automation.kind == Kind.ASSISTANT:
        chat_picks = default_chat_picks(seen.definitions, automation.name, [observed])
        test = capture_chat(seen.definitions, case, [observed], case_id, chat_picks, pinned_tools)
    else:
        chosen = default_picks(observed) if picks is None else picks
        test = capture(seen.definitions, case, observed, case_id, chosen)
    return add_test(actor, automation, test, suite, [case.file])


def case_name(given: str) -> str:
    if not given.strip():
        raise Invalid("Give the case a name.")
    return given.strip()


def add_test(
    actor: Actor, automation: Automation, test: Case, suite: str, copied_from: Collection[str] = ()
) -> SavedCase:
    case_id = test.case_id

    def append(draft: Snapshot) -> Changes:
        require_sound(draft, automation)
        _require_same_name(automation, test.automation)
        if automation.cases.filter(case_id=case_id).exists():
            message = f"{automation.name} already has a case named {case_id}. Choose another name."
            raise Conflict(message, code="taken")
        path, data = add_case(draft.definitions, draft.files, test, suite=suite)
        return {path: data}

    saved = edit_files(actor, automation.project, append, copied_from)
    return SavedCase(case_id, saved.changed[0], saved.revision)


def _require_same_name(automation: Automation, then: str) -> None:
    """A case is filed by name, and its earlier name may be another's by now."""
    if then != automation.name:
        raise Invalid(f"It has been renamed to {automation.name} since. Run it again, then save.")


def _run_again(
    actor: Actor, automation: Automation, seen: Snapshot, case: Case, environment: str | None
) -> Observation:
    if automation.kind != Kind.RULESET:
        raise Invalid(f"Run {automation.name} first. Saving a test never runs it again.")
    result = run_once(actor, automation, seen, case, environment)
    if result.observed is None or result.verdict is Verdict.ERROR:
        raise Invalid(f"That run did not finish, so there is nothing to save: {result.message}")
    return result.observed
