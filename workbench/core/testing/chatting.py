"""A case's steps, one at a time, on the same mocks, records and conversation."""

from collections.abc import Sequence
from contextlib import closing
from datetime import UTC, datetime

from msgspec.structs import replace

from workbench.core.assistants.conversing import Conversation
from workbench.core.assistants.turn import first_fitting
from workbench.core.language.conditions import AllOf, Clause, Literal
from workbench.core.language.operators import Operator
from workbench.core.language.values import Value
from workbench.core.model.cases import Case, CaseStep, Fixtures
from workbench.core.model.definitions import Assistant
from workbench.core.model.effects import CannotRun
from workbench.core.model.observation import Observation, State, total_usage
from workbench.core.model.outside import Outside
from workbench.core.model.project import ParsedProject
from workbench.core.model.results import RowStatus
from workbench.core.testing.executing import execute_step
from workbench.core.testing.judge import judge
from workbench.core.testing.sandbox import Sandbox


class SandboxChat:
    def __init__(
        self,
        project: ParsedProject,
        case: Case,
        outside: Outside | None,
        resume: Value = None,
        heard: Sequence[str] = (),
    ) -> None:
        if problems := project.problems_of(case.automation):
            raise CannotRun(f"Fix this first: {problems[0]}")
        self.automation = automation = project.automations[case.automation]
        moment = case.as_of or datetime.now(UTC)
        self.sandbox = Sandbox(
            project, moment, case.mocks, case.fixtures, outside, case.allow_live_ai
        )
        self.turns: list[Observation] = []  # for a rubric's judge
        self.conversation = None
        if isinstance(automation, Assistant):
            self.conversation = Conversation(project, automation, case, outside, resume, heard)

    def say(self, step: CaseStep, trace: bool = False, in_full: bool = False) -> Observation:
        """`in_full` hears a remote assistant out, even when the step's expectations are settled."""

        def is_enough(so_far: Observation) -> bool:
            if in_full:
                return False
            rows = judge(self.sandbox.project, self.automation, step.expected, so_far)
            return all(row.status is not RowStatus.SKIP for row in rows)

        subject = self.conversation or self.automation
        observed = execute_step(subject, step, self.sandbox, trace, is_enough)
        talk = self.conversation
        self.turns.append(replace(observed, events=tuple(talk.events)) if talk else observed)
        return observed

    def close(self) -> None:
        if self.conversation:
            self.conversation.close()


def continue_chat(
    project: ParsedProject,
    case: Case,
    earlier: Sequence[Observation],
    outside: Outside | None,
    waited: Observation | None = None,
) -> Observation:
    """The case's last step, in a process that did not take the earlier ones.

    `waited` is that step as far as it got before it stopped for the user. It is executed again over
    the responses that it had, in the same sandbox, so it comes to the very call that was shown.
    """
    heard = waited.resume.get("heard", ()) if waited else ()
    if waited and not heard and not waited.scripted:
        raise CannotRun("This turn began before an upgrade, and cannot go on. Send it again.")
    last = next((each for each in reversed(earlier) if each.resume), None)
    # A chat that began before records had ids goes on from its whole collections.
    has_ids = last is None or "hasIds" in last.resume
    if last:
        fixtures = case.fixtures if has_ids else Fixtures(last.records)
        case = replace(case, fixtures=replace(fixtures, files=last.files))
    with closing(SandboxChat(project, case, outside, last and last.resume, heard)) as chat:
        chat.sandbox.store.restore(last.written if last and has_ids else {})
        chat.sandbox.used.update(int(at) for at in (last.resume["used"] if last else ()))
        if chat.conversation and (latest := waited or last):
            chat.conversation.answered = list(latest.resume.get("answered", ()))
        observed = chat.say(case.steps[-1])
        if waited and "answered" in waited.resume:  # the gateway counts no answer a second time
            observed = replace(observed, usage=total_usage([waited.usage, observed.usage]))
        state = chat.conversation.resume if chat.conversation else {}
        if chat.conversation and observed.waiting:
            state["heard"] = chat.conversation.heard
        if has_ids:
            state["hasIds"] = True
    return replace(observed, resume=state | {"used": list(chat.sandbox.used.elements())})


def decided(
    project: ParsedProject, step: CaseStep, waited: Observation, given: CaseStep
) -> CaseStep:
    """A step that waited, with the answers and approvals that were given to it.

    Where a call was shown, only the first approval that fits it is kept: another would decide a
    call that nobody has seen.
    """
    approvals, shown = given.approvals, waited.waiting
    if shown and waited.as_of and waited.lifecycle_state is State.APPROVAL_REQUIRED:
        facts = {"capability": shown.key, "inputs": shown.inputs}
        found = first_fitting(approvals, facts, project.zone, waited.as_of)
        of_the_tool = AllOf((Clause("capability", Operator.EQUALS, Literal(shown.key)),))
        approvals = (replace(found, when=found.when or of_the_tool),) if found else ()
    return replace(step, answers=step.answers + given.answers, approvals=step.approvals + approvals)
