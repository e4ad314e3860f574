"""One case's result, arranged for reading: the cause first, then the evidence."""

from datetime import datetime

import msgspec

from workbench.core.formats.layout import owner_of
from workbench.core.language.logic import Explanation, Why
from workbench.core.language.times import wall_clock
from workbench.core.language.values import Value, flatten, show
from workbench.core.model.definitions import Assistant
from workbench.core.model.observation import (
    AiAnswer,
    Call,
    Entry,
    How,
    Observation,
    RuleOutcome,
    RuleTrace,
)
from workbench.core.model.project import ParsedProject
from workbench.core.model.results import ALL_TURNS, CaseResult, Row, RowStatus, Verdict
from workbench.core.testing.freezing import can_freeze
from workbench.core.testing.replay import explain
from workbench.web.conversation import ShownTurn, turns_of

ROW_ORDER = (RowStatus.FAIL, RowStatus.WARN, RowStatus.SKIP, RowStatus.PASS, RowStatus.NOTES)
# A table can have thousands of rows, and a loop a thousand firings.
SHOWN_OF_EACH = 250

RULE_STATUS = {
    RuleOutcome.MATCHED: ("circle-dot", "Matched", "accent"),
    RuleOutcome.NOT_MATCHED: ("circle-minus", "Not matched", "quiet"),
    RuleOutcome.UNKNOWN: ("circle-help", "Unknown", "warn"),
    RuleOutcome.DISABLED: ("circle-slash", "Turned off", "quiet"),
    RuleOutcome.OUT_OF_WINDOW: ("calendar", "Not in effect", "quiet"),
    RuleOutcome.NOT_REACHED: ("circle-dashed", "Not reached", "quiet"),
}


class KeyValue(msgspec.Struct, frozen=True):
    key: str
    value: Value
    writer: str


class Exchange(msgspec.Struct, frozen=True):
    """A call, an AI's answer or a person's."""

    icon: str
    name: str
    asked: str
    answer: str
    error: str | None
    how: str
    tier: str = ""


class Firing(msgspec.Struct, frozen=True):
    trace: RuleTrace
    icon: str
    word: str
    tone: str
    reason: str
    # The rule set whose Definition tab shows this rule; empty for a row of a table.
    ruleset: str
    acted: bool

    @property
    def owner(self) -> str:
        """The rule set in whose folder its file is."""
        return owner_of(self.trace.file) or ""

    @property
    def rule(self) -> str:
        return self.trace.rule.removeprefix(f"{self.ruleset}/")


class StepTrace(msgspec.Struct, frozen=True):
    firings: list[Firing]
    left_out: int
    matched: int
    errors: list[str]
    clock: datetime | None


class Presented(msgspec.Struct, frozen=True):
    result: CaseResult
    # Those of a conversation are with their turns; only the ones that have no turn are here.
    rows: list[tuple[int, Row]]
    hint: str
    written: list[KeyValue] = []
    given: list[KeyValue] = []
    exchanges: list[Exchange] = []
    steps: list[StepTrace] = []
    time_zone: str = ""
    of_action: bool = False
    outputs: list[KeyValue] = []
    live_answers: int = 0
    of_assistant: bool = False
    turns: list[ShownTurn] = []

    @property
    def is_overall(self) -> bool:
        """Whether `rows` are all about the turns together."""
        return all(row.step == ALL_TURNS for _, row in self.rows)

    @property
    def played(self) -> list[int]:
        """The turns, counted from 1, whose message a simulated user wrote."""
        return [at for at, turn in enumerate(self.result.user_turns, 1) if turn.is_played]

    @property
    def can_freeze(self) -> bool:
        return can_freeze(self.result)

    @property
    def warnings(self) -> list[str]:
        """Those that no turn shows. An older result has them only in its observations."""
        seen = [warning for each in _observations(self.result) for warning in each.warnings]
        if self.of_assistant:
            return [warning for warning in self.result.warnings if warning not in seen]
        return list(dict.fromkeys([*seen, *self.result.warnings]))


def present(project: ParsedProject, result: CaseResult) -> Presented:
    rows = sorted(enumerate(result.rows), key=lambda pair: ROW_ORDER.index(pair[1].status))
    observed = result.observed
    observations = _observations(result)
    hint = rows[0][1].hint if rows and rows[0][1].status is RowStatus.FAIL else ""
    if isinstance(project.automations.get(result.automation), Assistant):
        apart = [pair for pair in rows if pair[1].step not in range(len(observations))]
        return Presented(result, apart, hint, of_assistant=True, turns=turns_of(observations, rows))
    of_action = result.automation in project.actions
    found = key_values(observed) if observed else []
    outputs, values = (found, []) if of_action else ([], found)
    return Presented(
        result=result,
        rows=rows,
        hint=hint,
        written=[each for each in values if each.writer],
        given=[each for each in values if not each.writer],
        exchanges=[_exchange(entry) for each in observations for entry in each.journal],
        steps=[_step(project, result.automation, each) for each in observations if not of_action],
        time_zone=project.time_zone,
        of_action=of_action,
        outputs=outputs,
        live_answers=len(live_answers(result)),
    )


def present_unjudged(project: ParsedProject, name: str, observed: Observation | None) -> Presented:
    """What a rule set did outside any case. It was judged against nothing, so it has no verdict."""
    result = CaseResult(
        automation=name,
        suite="",
        case_id="",
        tags=(),
        file="",
        line=0,
        verdict=Verdict.INCOMPLETE,
        message="",
        observed=observed,
    )
    return present(project, result)


def live_answers(result: CaseResult) -> list[AiAnswer]:
    journal = (entry for each in _observations(result) for entry in each.journal)
    return [entry for entry in journal if isinstance(entry, AiAnswer) and entry.how is How.LIVE]


def _observations(result: CaseResult) -> list[Observation]:
    return [*result.earlier, *([result.observed] if result.observed else [])]


def key_values(observed: Observation) -> list[KeyValue]:
    leaves = flatten(observed.context).items()
    return [KeyValue(key, value, observed.writer_of(key)) for key, value in leaves]


def _exchange(entry: Entry) -> Exchange:
    if isinstance(entry, AiAnswer):
        answer = "yes" if entry.matches else "no"
        return Exchange("sparkles", f"AI on {entry.key}", entry.question, answer, None, entry.how)
    answer = show(entry.outputs, 600) if entry.outputs else ""
    if isinstance(entry, Call):
        asked = show(entry.inputs, 600) if entry.inputs else ""
        return Exchange("zap", entry.name, asked, answer, entry.error, entry.how, entry.tier or "")
    return Exchange("user", entry.name, entry.prompt, answer, None, entry.how)


def _step(project: ParsedProject, automation: str, observed: Observation) -> StepTrace:
    trace = explain(project, automation, observed) if observed.trace is None else observed.trace
    room = {True: SHOWN_OF_EACH, False: SHOWN_OF_EACH}
    firings = []
    for each in trace:
        acted = each.outcome is RuleOutcome.MATCHED or bool(each.changes or each.notes)
        room[acted] -= 1
        if room[acted] >= 0:
            folder, _, file = each.file.rpartition("/")
            ruleset = folder.rpartition("/")[2] if file == "ruleset.yaml" else ""
            firings.append(Firing(each, *RULE_STATUS[each.outcome], _reason(each), ruleset, acted))
    clock = wall_clock(observed.as_of, project.zone) if observed.as_of else None
    matched = sum(each.outcome is RuleOutcome.MATCHED for each in trace)
    return StepTrace(firings, len(trace) - len(firings), matched, observed.errors, clock)


def _reason(trace: RuleTrace) -> str:
    """Why not, in a line: the values that settled it."""
    if trace.why is None or trace.outcome is RuleOutcome.MATCHED:
        return ""
    return ", ".join(
        f"{key} was {'missing' if value is None else show(value, 40)}"
        for key, value in _deciding(trace.why).items()
    )


def _deciding(why: Why) -> dict[str, Value]:
    read = [part for part in why.parts if part.outcome is not Explanation.NOT_READ]
    deciding = [part for part in read if part.outcome is why.outcome] or read
    return why.values | {key: value for part in deciding for key, value in _deciding(part).items()}
