"""Finding what a reference names, and making a case of it. Nothing is stored or done again."""

import re
from enum import StrEnum

import msgspec

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict, Invalid, NotFound
from workbench.apps.accounts.rights import Right
from workbench.apps.executions.models import Execution
from workbench.apps.projects.access import require, require_somewhere
from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.named_as import NamedAsIn
from workbench.apps.projects.queries import as_id, get_automation, list_automations
from workbench.apps.projects.snapshots import Snapshot, newest_snapshot
from workbench.apps.runs.models import Chat
from workbench.apps.runs.runnable import require_sound
from workbench.apps.runs.services.save_chat import chat_case
from workbench.apps.transcripts.models import Entry
from workbench.apps.transcripts.queries import transcript_for_case
from workbench.core.model.cases import Case
from workbench.core.model.definitions import Assistant, Kind
from workbench.core.model.problems import ProblemsError
from workbench.core.testing.capture import capture_execution, capture_transcript, transcript_case_id
from workbench.core.testing.secret_inputs import has_secrets
from workbench.infra.fields import storable

_IN_A_LINK = re.compile(r"(?:/executions/|/chats/|[?&](?:id|chat)=)([0-9a-f-]+)")


class Referent(StrEnum):
    EXECUTION = "execution"
    TRANSCRIPT = "transcript"
    CHAT = "chat"


class Copied(msgspec.Struct, frozen=True):
    source: Referent
    automation: Automation
    case: Case


def case_from(
    actor: Actor, project: Project, reference: str, case_id: str | None, assistant: str | None
) -> Copied:
    """`reference` is an id or a link. Only a transcript does not say whose it is."""
    require_somewhere(actor, project, Right.READ)
    link = _IN_A_LINK.search(reference)
    wanted, draft = link[1] if link else reference.strip(), newest_snapshot(project)
    if execution := project.executions.filter(pk=as_id(wanted)).first():
        require(actor, project, Right.READ, execution.automation)
        case = _of_execution(draft, execution, case_id or case_id_of(execution))
        return Copied(Referent.EXECUTION, execution.automation, case)
    if chat := Chat.objects.filter(project=project, pk=as_id(wanted)).first():
        require(actor, project, Right.READ, chat.automation)
        require_sound(draft, chat.automation)
        case = chat_case(chat, case_id or f"chat-{chat.pk.hex[:8]}")
        return Copied(Referent.CHAT, chat.automation, case)
    if Entry.objects.filter(project=project, key=storable(wanted)).exists():
        transcript = transcript_for_case(actor, project, wanted)
        automation = _whose(actor, project, assistant, transcript.bot)
        require_sound(draft, automation)
        defined = draft.definitions.automations[automation.name]
        if not isinstance(defined, Assistant):
            raise Invalid(f"{automation.name} is not an assistant, so it cannot have this case.")
        name = case_id or transcript_case_id(transcript)
        case = capture_transcript(draft.definitions, defined, transcript, name)
        return Copied(Referent.TRANSCRIPT, automation, case)
    raise NotFound(f"{project.name} has no execution, transcript or chat with the id {wanted}.")


def case_id_of(execution: Execution) -> str:
    return f"live-{execution.pk.hex[:12]}"


def _of_execution(draft: Snapshot, execution: Execution, case_id: str) -> Case:
    if (why := execution.why_undecided) or execution.observed is None:
        message = f"{why}. Only an execution that the rules brought to an end can become a test."
        raise Conflict(message, code="unfinished")
    require_sound(draft, execution.automation)
    name, release = execution.automation.name_at(draft.number), execution.release
    named = NamedAsIn(execution.project_id, draft.number)
    released, now = named.definitions(release.revision), draft.definitions.reach(name)
    observed = named.observation(release.revision, execution.observed)
    lost = set(released.reach(name).rules).difference(now.rules)
    kept = set(observed.rules) - lost
    try:
        case = capture_execution(released, name, observed, case_id, kept)
    except ProblemsError:
        if not has_secrets(released, name):
            raise
        raise Conflict(
            "Its decision rests on a secret input, which was not kept. Try it in the Runner with "
            "a made-up value, and save that as a test.",
            code="secret-not-kept",
        ) from None
    return msgspec.structs.replace(
        case,
        description=f"A live execution of release {release.number} in {execution.environment}.",
        tags=("from-history",),
        metadata={"execution": str(execution.pk)},
    )


def _whose(actor: Actor, project: Project, named: str | None, bot: str) -> Automation:
    if named:
        return get_automation(actor, project, named)
    assistants = [each for each in list_automations(actor, project) if each.kind == Kind.ASSISTANT]
    fitting = [each for each in assistants if each.name == bot] or assistants
    if not fitting:
        raise Invalid(f"{project.name} has no assistant to give this case to. Connect one first.")
    if len(fitting) > 1:
        names = ", ".join(each.name for each in fitting)
        raise Invalid(f"Say which assistant this case is for (--assistant): {names}.")
    return fitting[0]
