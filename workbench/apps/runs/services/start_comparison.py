from msgspec.structs import replace

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.agent_code import code_of
from workbench.apps.projects.locking import atomic_on_draft, lock
from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.snapshots import Snapshot
from workbench.apps.runs.models import TestRun
from workbench.apps.runs.queueing import Share, Subject, queue_run
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.runnable import require_sound, runnable_draft
from workbench.apps.runs.services.start_run import require_known_names
from workbench.core.language.wording import suggest
from workbench.core.limits import MAX_CASES
from workbench.core.model.definitions import BASE, Assistant

# Each round of each variant reads the cases again, and loads a Python agent again.
MAX_ROUNDS = 100


@atomic_on_draft
def start_comparison(
    actor: Actor, project: Project, automation: Automation, request: RunRequest
) -> TestRun:
    """Queue one run in which `base` and the request's variants try the newest draft's cases.

    They take turns, round by round, so that a model's slow or bad hour falls on all alike.
    """
    require(actor, project, Right.TEST, automation)
    locked = lock(project)
    draft = runnable_draft(actor, automation)
    automation = project.automations.get(pk=automation.pk)
    variants = tuple(dict.fromkeys((BASE, *request.variants)))
    _require_variants(draft, automation.name, variants)
    rounds = 1 if request.repeat is None else request.repeat
    _require_size(automation, len(variants), rounds)
    require_known_names([automation], request)

    def share(variant: str) -> Share:
        varied = draft.with_variant(automation.name, variant)
        require_sound(varied, automation)  # its tools may be others
        code = code_of(locked, varied, automation.name)
        sealed = automation.content_hash, code.connections_hash
        return Share(automation, *sealed, automation.case_count, variant)

    subject = Subject(project.revisions.get(number=draft.number), (*map(share, variants),) * rounds)
    wanted = replace(request, variants=variants, repeat=rounds)
    return queue_run(actor, project, automation, wanted, subject)


def _require_variants(draft: Snapshot, name: str, wanted: tuple[str, ...]) -> None:
    assistant = draft.definitions.automations[name]
    if not isinstance(assistant, Assistant):
        raise Invalid(f"Only an assistant has variants, and {name} is not one.")
    known = (BASE, *assistant.variants)
    for each in wanted:
        if each not in known:
            message = f"{name} has no variant named {each}.{suggest(each, known)}"
            raise Invalid(message, code="no-such-variant")


def _require_size(automation: Automation, variants: int, rounds: int) -> None:
    if not automation.case_count:
        raise Invalid(f"{automation.name} has no cases to compare on. Write one first.")
    if not 1 <= rounds <= MAX_ROUNDS:
        raise Invalid(f"repeat must be between 1 and {MAX_ROUNDS}.")
    if automation.case_count * variants * rounds > MAX_CASES:
        raise Invalid(f"That is over the limit of {MAX_CASES:,} tries. Repeat less often.")
