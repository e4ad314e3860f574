"""Only owners see a prompt trace. Every result passes through here on its way out."""

from collections.abc import Iterable

import msgspec

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import rights_in
from workbench.apps.projects.models import Project
from workbench.core.expectations import subject_of
from workbench.core.model.cases import Case
from workbench.core.model.definitions import Assistant
from workbench.core.model.project import ParsedProject
from workbench.core.model.results import CaseResult, Verdict

_NOT_FOR_CASES = (
    "On a server no expectation may read prompts, since only owners see the prompt trace and "
    "every member sees a result. Remove it, or run this case in a folder."
)


def sees_prompts(actor: Actor, project: Project) -> bool:
    return Right.ADMINISTER in rights_in(actor, project)


def as_shown(actor: Actor, project: Project, results: Iterable[CaseResult]) -> list[CaseResult]:
    found = list(results)
    turns = (turn for result in found for turn in (*result.earlier, result.observed) if turn)
    if any(turn.prompts is not None for turn in turns) and not sees_prompts(actor, project):
        return [result.without_prompts() for result in found]
    return found


def require_discreet(definitions: ParsedProject, case: Case) -> None:
    if _reads_prompts(definitions, case):
        raise Invalid(_NOT_FOR_CASES)


def discreet(definitions: ParsedProject, case: Case, result: CaseResult) -> CaseResult:
    """A row would quote the trace, and even a verdict would confirm a guess at it."""
    if not _reads_prompts(definitions, case):
        return result
    return msgspec.structs.replace(
        result, verdict=Verdict.ERROR, message=_NOT_FOR_CASES, rows=(), repeats=None
    )


def _reads_prompts(definitions: ParsedProject, case: Case) -> bool:
    assistant = definitions.automations.get(case.automation)
    if not isinstance(assistant, Assistant):
        return False
    wishes = case.all_expected + [i.expected for i in assistant.invariants]
    return any(subject_of(e) == "prompts" for expected in wishes for e in expected.expectations)
