"""What if: execute twice, and diff."""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from msgspec.structs import replace

from workbench.core.connections import Role, plays
from workbench.core.language.conditions import Record
from workbench.core.language.values import Value, same
from workbench.core.model.cases import Case
from workbench.core.model.definitions import Assistant
from workbench.core.model.observation import FIELDS, Change, Observation
from workbench.core.model.outside import Outside, Tape
from workbench.core.model.project import ParsedProject
from workbench.core.model.results import CaseResult, Row, Verdict
from workbench.core.testing.capture_chat import capture_chat, default_chat_picks
from workbench.core.testing.freezing import freeze
from workbench.core.testing.parting import Parting, parting
from workbench.core.testing.recordings import ChainTape, KeptAnswers, Recordings, SameAnswers
from workbench.core.testing.runner import RunOptions, run_case
from workbench.core.testing.tokens import fresh_token, with_token
from workbench.core.testing.varying import refusal, require_seen

_SCRIPTED = (
    "A script stands in for the model in this case, and cannot react to another message, context, "
    "instructions or model. Start from a case with no script to see what a model does."
)
_BY_CHANCE = (
    "This assistant's model is not asked through Casewright, so each side was answered afresh, "
    "and a difference may be chance."
)
_NO_MODEL = (
    "The change makes a request that the recording does not have, so a model has to answer it, "
    "and none could be asked."
)
_IGNORED = ("asOf", "durationMs", "trace")


def diff(before: Observation, after: Observation) -> tuple[Change, ...]:
    names = (name for name in FIELDS if name not in _IGNORED)
    return tuple(
        c for name in names for c in changes_at(name, before.field(name), after.field(name))
    )


def changes_at(path: str, before: Value, after: Value) -> Iterator[Change]:
    if same(before, after):
        return
    if type(before) is type(after) is dict:
        for key in before | after:
            yield from changes_at(f"{path}.{key}", before.get(key), after.get(key))
    elif _line_up(before, after):
        for at, pair in enumerate(zip(before, after, strict=True)):
            yield from changes_at(f"{path}.{at}", *pair)
    else:
        yield Change(path, before, after)


def _line_up(before: Value, after: Value) -> bool:
    """Lists of objects are compared item by item. A list of names reads better whole."""
    both = type(before) is type(after) is list and len(before) == len(after)
    return both and all(type(item) is dict for item in before + after)


class Flip(Record, frozen=True):
    """An expectation whose row changed status. A side that has no such row is None."""

    expectation: str
    before: Row | None
    after: Row | None


class Comparison(Record, frozen=True):
    baseline: CaseResult
    modified: CaseResult
    changes: tuple[Change, ...]
    flips: tuple[Flip, ...]
    parting: Parting | None = None  # of an assistant
    notes: tuple[str, ...] = ()  # what the comparison cannot show

    @property
    def is_telling(self) -> bool:
        """Whether `parting` is worth showing. Sameness is not, if nothing else was possible."""
        has_run = Verdict.ERROR not in (self.baseline.verdict, self.modified.verdict)
        is_parted = self.parting is not None and self.parting.turn is not None
        return is_parted or (has_run and _SCRIPTED not in self.notes)

    def report(self) -> dict[str, Value]:
        sides = {"baseline": self.baseline, "modified": self.modified}
        return {
            **{name: side.observed and side.observed.report() for name, side in sides.items()},
            "changes": self.changes,
            "flips": self.flips,
            "verdicts": {name: side.verdict for name, side in sides.items()},
            "messages": {name: side.message for name, side in sides.items()},
            **({"parting": self.parting.report(), "notes": self.notes} if self.parting else {}),
        }


class Setting(NamedTuple):
    """What one side runs in."""

    project: ParsedProject
    outside: Outside | None


def what_if(
    project: ParsedProject,
    baseline: Case,
    modified: Case,
    options: RunOptions,
    outside: Outside | None = None,
    other: Setting | None = None,
) -> Comparison:
    """`other` is the modified side's, if the assistant itself is changed. Raises ProblemsError."""
    one = Setting(project, outside)
    other = other or one
    require_seen(other.project, baseline, modified, options.environment)
    sides = [replace(case, skip=None, repeat=None) for case in (baseline, modified)]
    if not isinstance(project.automations[baseline.automation], Assistant):
        before, after = (run_case(project, case, options, outside) for case in _alike(sides))
        return _compare(before, after)
    if baseline.continues:
        raise refusal(
            f"{baseline.case_id} goes on from {baseline.continues}, and What if needs a whole "
            "conversation. Write them as the steps of one case."
        )
    before, after = _converse(one, other, sides, options)
    notes = tuple(_notes(one, other, sides, options.environment))
    return replace(_compare(before, after), parting=parting(before, after), notes=notes)


def conversation_as_test(
    project: ParsedProject, case: Case, result: CaseResult, case_id: str, pinned: Sequence[str] = ()
) -> Case:
    """A case that expects what the assistant did. A simulated user's keeps its expectations."""
    if case.user:
        return freeze(case, result, case_id)
    picks = default_chat_picks(project, case.automation, result.turns)
    return capture_chat(project, case, result.turns, case_id, picks, pinned)


def _alike(sides: list[Case]) -> list[Case]:
    """One clock and one {{unique}} for both sides, or they would show up as changes."""
    now, token = datetime.now(UTC).replace(microsecond=0), fresh_token()
    return [replace(with_token(case, token), as_of=case.as_of or now) for case in sides]


def _converse(
    one: Setting, other: Setting, sides: list[Case], options: RunOptions
) -> tuple[CaseResult, CaseResult]:
    """A model varies by itself, so it is never asked again what the baseline asked."""

    def run(setting: Setting, case: Case, tape: Tape) -> CaseResult:
        project, outside = setting
        if outside and _passes_us(project, case, options.environment):
            case, outside = replace(case, replay=False), outside.taped(tape)
        return run_case(project, case, options, outside)

    recording = None
    if one.outside and sides[0].replay:
        recording = ChainTape(one.project, sides, Recordings(one.outside.recorded))
    baseline, modified = recording.chain if recording else _alike(sides)
    kept = KeptAnswers(recording)
    before = run(one, baseline, kept)
    if recording is None:
        return before, run(other, modified, SameAnswers(kept, is_replay=False))
    before = recording.finish(before)
    # As far as the recording goes no model is needed, nor any of its settings.
    after = run(other, modified, taped := SameAnswers(kept, is_replay=True))
    if not taped.has_differed:
        return before, replace(after, replayed=before.replayed)
    asked = run(other, modified, live := SameAnswers(kept, is_replay=False))
    if asked.verdict is Verdict.ERROR and not live.was_answered:
        return before, replace(after, message=f"{_NO_MODEL} {asked.message}")
    return before, asked


def _passes_us(project: ParsedProject, case: Case, environment: str | None) -> bool:
    """Whether a tape would see the requests to its model."""
    assistant = project.automations[case.automation]
    assert isinstance(assistant, Assistant)
    used = project.connection(assistant.connection, environment)
    if used is None or case.is_scripted or plays(used.type, Role.MODEL):
        return True
    return plays(used.type, Role.AGENT) and bool(used.settings.get("model"))


def _notes(one: Setting, other: Setting, sides: list[Case], env: str | None) -> Iterator[str]:
    before, after = ([(s.input.message, s.input.context) for s in case.steps] for case in sides)
    if sides[1].is_scripted and (before != after or one.project is not other.project):
        yield _SCRIPTED
    if not (_passes_us(one.project, sides[0], env) and _passes_us(other.project, sides[1], env)):
        yield _BY_CHANCE


def _compare(before: CaseResult, after: CaseResult) -> Comparison:
    changes = diff(before.observed, after.observed) if before.observed and after.observed else ()
    rows_before, rows_after = (
        {row.expectation: row for row in side.rows} for side in (before, after)
    )
    rows = (
        Flip(name, rows_before.get(name), rows_after.get(name)) for name in rows_before | rows_after
    )
    flips = (f for f in rows if not (f.before and f.after and f.before.status is f.after.status))
    return Comparison(before, after, changes, tuple(flips))
