"""Expectations about values: assertions, facts, prohibited paths, records and files."""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from fnmatch import fnmatchcase

from workbench.core.expectations import differences
from workbench.core.expectations.calls import (
    MATCHER,
    attempts,
    claim_of_count,
    unreported,
    with_attempts,
)
from workbench.core.expectations.findings import Finding, compared, meets, verdict, wanted, wish
from workbench.core.expectations.kind import (
    Across,
    Claim,
    ExpectationKind,
    FormEntry,
    Formula,
    JudgedRun,
    Layout,
    SymbolicRun,
    register,
)
from workbench.core.expectations.masks import HIDDEN, could_be, is_masked, sways, sways_clause
from workbench.core.expectations.outcomes import uncounted
from workbench.core.expectations.vacuous import missing_index, vacuity_of
from workbench.core.faults import BadValue
from workbench.core.language.conditions import ALWAYS, Clause, Condition
from workbench.core.language.intake import take
from workbench.core.language.keys import (
    ABSENT,
    descend,
    flatten,
    is_index,
    lies_in,
    overlap,
    read,
    segments,
)
from workbench.core.language.logic import (
    Explanation,
    Why,
    compile_condition,
    condition_keys,
    explain_condition,
)
from workbench.core.language.operators import Operator
from workbench.core.language.values import Context, Value, show
from workbench.core.language.wording import count, describe, nearest, suggest
from workbench.core.model.channels import Channel, Extent, Sight, without_mock
from workbench.core.model.definitions import Tier
from workbench.core.model.expectations import Assertion, Fact, Plain, Prohibited, Records
from workbench.core.model.observation import FIELDS, Call, EventKind, How, Observation
from workbench.core.model.project import ParsedProject
from workbench.core.model.records import Collection, StartingRecords
from workbench.core.shapes.basic import KEY, TEXT, integer, list_of, map_of, shape
from workbench.core.shapes.conditions import CONDITION
from workbench.core.shapes.fields import read_context
from workbench.core.shapes.reading import Reader
from workbench.core.shapes.vocabulary import Vocabulary
from workbench.core.text import FileFault
from workbench.core.yaml.nodes import Node, Scalar

_NOT_IN_PATHS = ("*", "**", "__proto__", "prototype", "constructor")
_IN_CONTEXT = "context."
# The channels behind each field of an observation. A field that is not listed needs them all.
_CHANNELS: dict[str, tuple[Channel, ...]] = {
    **dict.fromkeys(("reply", "replyJson", "errors", "lifecycleState"), (Channel.REPLY,)),
    **dict.fromkeys(("activities", "waiting", "durationMs"), (Channel.REPLY,)),
    "trace": (Channel.REPLY, Channel.CALLS),
    **dict.fromkeys(("workResult", "workResultError"), (Channel.CALLS, Channel.RESULTS)),
    **dict.fromkeys(("records", "changedRecords", "rules", "files"), (Channel.RECORDS,)),
    **dict.fromkeys(("calls", "changes"), (Channel.CALLS,)),
    "topics": (Channel.TOPICS,),
    "citations": (Channel.CITATIONS,),
    **dict.fromkeys(("warnings", "asOf", "usage", "message", "prompts"), ()),
    **dict.fromkeys(("exitCode", "stdout", "stderr", "preview", "isolation"), ()),
    **dict.fromkeys(("scripted", "unjudged", "version"), ()),
}
_ONLY_GROW = ("reply", "errors", "rules", "topics", "citations")
# The fields that each turn starts afresh, and of which all turns together keep only one.
_OF_ONE_TURN = ("context", "replyJson", "waiting", "workResult", "message", "exitCode")


@shape(TEXT.schema)
def PATH(node: Node, reader: Reader, name: str) -> str:
    path = KEY.read(node, reader, name)
    for segment in segments(path):
        if segment in _NOT_IN_PATHS:
            remedy = "Name one item, as in calls.0.name." if "*" in segment else "Remove it."
            raise FileFault(node.line, f'"{segment}" is not allowed in the path {path}. {remedy}')
    return path


@shape({"type": "object"})
def RECORD(node: Node, reader: Reader, name: str) -> Context:
    return read_context(node, {}, f"A record of {name}")


@shape({"type": ["string", "boolean", "integer"]})
def FILE_CONTENT(node: Node, reader: Reader, name: str) -> Value:
    if "*" in name:
        return Decimal(integer(0).read(node, reader, name))
    if isinstance(node, Scalar) and node.plain and node.text.lower() == "true":
        return True
    return TEXT.read(node, reader, name)


def _of_context(keys: Iterable[str] | None, run: JudgedRun) -> Iterator[Sight]:
    """How much is known of these keys, or of all. A stub left in them what its action would not."""
    observed = run.observed
    # A context that is seen in part takes back every pass of its case, which the runner sees to.
    if (sight := observed.sight(Channel.CONTEXT)).mock is None:
        yield sight
    for call in observed.calls if observed.message is None else ():
        for output in _never_given(call, run):
            shared = [output] if keys is None else [k for k in keys if overlap(output, k)]
            if not all(_is_written(max(key, output, key=len), observed) for key in shared):
                yield without_mock(call.name, "this reads", output)


def _is_written(key: str, observed: Observation) -> bool:
    return any(lies_in(key, each) for each in observed.writers)


def _never_given(call: Call, run: JudgedRun) -> Iterable[str]:
    action = run.project.actions.get(call.name)
    return action.outputs if action and call.how is How.STUBBED else ()


def sights_of_path(path: tuple[str, ...], run: JudgedRun) -> Iterator[Sight]:
    """How much was seen of each thing that this path of the observation rests on."""
    observed = run.observed
    calls, (first, *rest) = observed.calls, path
    if first in ("context", "derived"):
        yield from _of_context([".".join(rest)] if rest and first == "context" else None, run)
        return
    if first in ("topics", "citations") and observed.message is None:
        yield Sight(Extent.NONE, f"the {run.automation.kind.noun} said nothing of its {first}")
    yield from map(observed.sight, _CHANNELS.get(first, tuple(Channel)) if first in FIELDS else ())
    match path:
        case ("trace", *_) if observed.message is not None and not _has_whole_log(observed):
            yield Sight(Extent.NONE, "the assistant's debug settings drop some of its trace")
        case ("prompts", *_) if observed.message is not None and not observed.prompts:
            yield Sight(Extent.NONE, "no prompts were kept; includePromptTrace keeps a model's")
        case ("usage", *_) if _is_unmetered(path, observed):
            yield Sight(Extent.NONE, f"the assistant did not report its {'.'.join(path)}")
        case ("changes",):
            yield from uncounted(observed)
        case ("records" | "changedRecords", *_):
            yield from kept_from_changing(run.project, observed, *rest[:1])
        case ("workResult",) if observed.preview is not None and observed.stdout is None:
            pass  # this says that nothing was run, which is known
        case ("workResult", *_):
            yield from _of_outputs(calls, run)
        case ("calls", at, side, *_) if is_index(at):
            for call in calls[int(at) : int(at) + 1]:
                if side == "outputs":
                    yield from _of_outputs([call], run)
                elif side in ("inputs", "error"):
                    yield from unreported(call, "inputs" if side == "inputs" else "outcome")
        case ("calls", *_):
            yield observed.sight(Channel.RESULTS)


def _has_whole_log(observed: Observation) -> bool:
    kinds = {event.kind for event in observed.events}
    has_calls = bool(kinds & {EventKind.CALL, EventKind.BLOCKED})
    return EventKind.USER in kinds and has_calls is bool(observed.calls)


def _is_unmetered(path: tuple[str, ...], observed: Observation) -> bool:
    is_live = observed.message is not None and not observed.scripted
    return is_live and descend(observed.field("usage"), path[1:]) is None


def _of_outputs(calls: list[Call], run: JudgedRun) -> Iterator[Sight]:
    if (sight := run.observed.sight(Channel.CONTEXT)).extent is Extent.NONE:
        yield sight  # an action's context is its outputs
    for call in calls:
        yield from unreported(call, "outputs")
    # Only the last call with outputs is the work result.
    for call in reversed(calls):
        if call.outputs:
            break
        if output := next(iter(_never_given(call, run)), None):
            yield without_mock(call.name, "this may read", output)


def kept_from_changing(
    project: ParsedProject, observed: Observation, *collections: str
) -> Iterator[Sight]:
    """The calls that would have written to that collection, or to any, but were not simulated."""
    for call in attempts(observed):
        action = project.actions.get(call.name)
        if action and action.may_change(*collections):
            yield Sight(Extent.NONE, f"it tried {call.name}, and only a guard kept the records so")
    for call in observed.calls:
        action = project.actions.get(call.name)
        is_mocked = call.how is How.MOCKED and call.error is None
        if is_mocked and action and action.may_change(*collections):
            why = f"a mock answered {call.name}, so what it would have written is not known"
            yield Sight(Extent.NONE, f"{why}. Remove the mock, or expect the call instead")


def _tried_changes(observed: Observation) -> int:
    return sum(call.tier is not Tier.READ_ONLY for call in attempts(observed))


def _in_file(run: JudgedRun, name: str) -> Collection:
    observed = run.observed
    start = run.project.records_in(observed.record_files[name])
    return Collection(start, observed.written.get(name, {}))


def field_of(run: JudgedRun, name: str) -> Value:
    """A field of the observation. Here `records` has the collections in files too."""
    value = run.observed.field(name)
    filed = run.observed.record_files if name == "records" else ()
    return value | {each: _in_file(run, each).value() for each in filed} if filed else value


def at_path(run: JudgedRun, path: str) -> Value:
    first, *rest = segments(path)
    return descend(field_of(run, first), tuple(rest), ABSENT) if first in FIELDS else ABSENT


def _id_in_a_list(run: JudgedRun, path: str) -> str | None:
    """A list is read by position, so a record's id finds nothing although the record is there."""
    match segments(path):
        case ("records", name, id_, *_) if type(held := at_path(run, f"records.{name}")) is list:
            if id_ in StartingRecords(held).by_id or run.observed.written.get(name, {}).get(id_):
                return f"{name} is a list, so {path} finds nothing; name the record's position"
    return None


def _kept_small(found: Finding, path: str, run: JudgedRun) -> Finding:
    """A row never holds a whole file of records."""
    first, *rest = segments(path)
    filed = run.observed.record_files if first == "records" else ()
    is_whole = filed and (not rest or ".".join(rest) in filed)
    return found._replace(actual=show(found.actual)) if is_whole else found


@register
class Assertions(ExpectationKind[Assertion]):
    key = "assertions"
    label = "Value"
    sentence = "the condition is true on the final context; unknown fails"
    example = "{key: total, lessThan: 100}"
    shape = CONDITION
    layout = Layout.LIST
    about = "context"
    reads = (Channel.CONTEXT,)

    def make(self, value: Condition) -> Assertion:
        return Assertion(value)

    def judge(self, expectation: Assertion, run: JudgedRun) -> Finding:
        condition, observed, scope = expectation.condition, run.observed, run.scope()
        if not isinstance(condition, Clause):
            return _compound(condition, run)
        value = read(observed.context, condition.key)
        holds = compile_condition(condition, {})(scope) is True
        if holds and value is None and (slip := missing_index(observed.context, condition.key)):
            return verdict(False, slip, wanted(condition, scope))
        finding = compared(condition, value, holds, scope)
        return finding if holds else Finding(*finding[:4], _origin(condition.key, observed))

    def sights(self, expectation: Assertion, run: JudgedRun) -> Iterable[Sight]:
        condition, named = expectation.condition, run.project.conditions
        yield from _of_context(
            condition_keys(condition, named) if run.observed.journal else (), run
        )
        if sways(condition, named, run.scope()):
            yield HIDDEN

    def can_fail(self, expectation: Assertion) -> bool:
        return expectation.condition != ALWAYS

    def solve(self, expectation: Assertion, run: SymbolicRun) -> Formula:
        return run.holds(expectation.condition)


def _origin(key: str, observed: Observation) -> str:
    if writer := observed.writer_of(key):
        return f'rule "{writer}" wrote it last'
    if read(observed.context, key) is not None:
        return "it is as the input gave it; no rule wrote it"
    meant = nearest(key, flatten(observed.context), 0.75)
    return f'no rule wrote it; did you mean "{meant}"?' if meant else "no rule wrote it"


def _compound(condition: Condition, run: JudgedRun) -> Finding:
    scope, vocabulary = run.scope(), Vocabulary.of(run.project, run.automation.name)
    why = explain_condition(condition, run.project.conditions, scope)
    values = dict(_values(why))
    if why.truth and (slip := vacuity_of(condition, run.observed.context, vocabulary)):
        return verdict(False, slip, describe(condition), values)
    found = ", ".join(
        f"{key} was {'missing' if v is None else show(v)}" for key, v in values.items()
    )
    message = f"{describe(condition)} was {why.outcome}" + (f": {found}" if found else "")
    hint = " ".join(scope.warnings) if why.truth is None else ""
    return verdict(why.truth, message, describe(condition), values)._replace(hint=hint)


def _values(why: Why) -> Iterator[tuple[str, Value]]:
    if why.outcome is not Explanation.NOT_READ:
        yield from why.values.items()
        for part in why.parts:
            yield from _values(part)


@register
class Facts(ExpectationKind[Fact]):
    key = "facts"
    label = "Fact of the run"
    sentence = (
        "each path of the observation equals the given value, or meets "
        "`{operator: operand}`; a missing path fails"
    )
    example = "{calls.0.name: findOrder}"
    shape = MATCHER
    names = PATH
    layout = Layout.MAPPING

    def make(self, value: tuple[str, Clause]) -> Fact:
        return Fact(value[1])

    def subject(self, expectation: Fact) -> str:
        return expectation.clause.key.partition(".")[0]

    def judge(self, expectation: Fact, run: JudgedRun) -> Finding:
        clause, observed, scope = expectation.clause, run.observed, run.scope()
        value = at_path(run, clause.key)
        if clause.key == "changes" and meets(clause, value, scope):
            most = value + _tried_changes(observed)
            if not meets(clause, most, scope):
                message = with_attempts(f"changes was {value}, expected {wish(clause)}", observed)
                return verdict(False, message, wanted(clause, scope))
        if value is not ABSENT:
            found = compared(clause, value, meets(clause, value, scope), scope)
            return _kept_small(found, clause.key, run)
        first = self.subject(expectation)
        hint = "" if first in FIELDS else suggest(first, FIELDS).strip()
        if first not in FIELDS and read(observed.context, clause.key) is not None:
            hint = f'Did you mean "context.{clause.key}"?'
        message = f"there is nothing at {clause.key}, expected {wish(clause)}"
        return verdict(False, message, wanted(clause, scope))._replace(hint=hint)

    def sights(self, expectation: Fact, run: JudgedRun) -> Iterable[Sight]:
        clause = expectation.clause
        yield from sights_of_path(segments(clause.key), run)
        if sways_clause(clause, at_path(run, clause.key), run.scope()):
            yield HIDDEN

    def claim(self, expectation: Fact, run: JudgedRun) -> Claim:
        clause, observed = expectation.clause, run.observed
        if clause.key == "changes":
            return claim_of_count(clause, observed.changes + _tried_changes(observed), run.scope())
        claims = {Operator.CONTAINS: Claim.PRESENCE, Operator.NOT_CONTAINS: Claim.ABSENCE}
        return claims.get(clause.operator, Claim.WHOLE) if clause.key in _ONLY_GROW else Claim.WHOLE

    def solve(self, expectation: Fact, run: SymbolicRun) -> Formula | None:
        clause = expectation.clause
        is_known = clause.key.startswith(_IN_CONTEXT)
        return run.has(clause.key.removeprefix(_IN_CONTEXT), clause) if is_known else None


@register
class ProhibitedPath(ExpectationKind[Prohibited]):
    key = "prohibited"
    label = "Nothing at path"
    sentence = "that path of the observation is missing, null, false or empty"
    example = "context.cardNumber"
    shape = PATH
    layout = Layout.LIST
    entry = FormEntry("eye-off", repeats=True, suggests="paths", example="path", style="mono wide")
    claims = Claim.ABSENCE

    def make(self, value: str) -> Prohibited:
        return Prohibited(value)

    def subject(self, expectation: Prohibited) -> str:
        return expectation.key.partition(".")[0]

    def across(self, expectation: Prohibited) -> Across:
        return Across.EVERY if self.subject(expectation) in _OF_ONE_TURN else Across.JOINT

    def judge(self, expectation: Prohibited, run: JudgedRun) -> Finding:
        path, first = expectation.key, self.subject(expectation)
        value = at_path(run, path)
        root = {first: field_of(run, first)} if value is ABSENT and first in FIELDS else {}
        if root and (slip := missing_index(root, path) or _id_in_a_list(run, path)):
            return verdict(False, slip, "nothing")
        if value is ABSENT or value is None:
            return verdict(True, f"{path} was missing", "nothing")
        if value is False or value in ("", [], {}):
            return verdict(True, f"{path} was {show(value)}", "nothing", value)
        found = verdict(False, f"{path} was {show(value)}, but it is prohibited", "nothing", value)
        return _kept_small(found, path, run)

    def sights(self, expectation: Prohibited, run: JudgedRun) -> Iterable[Sight]:
        path = segments(expectation.key)
        yield from sights_of_path(path, run)
        if path[0] == "replyJson" and run.observed.reply_json is None:
            if path[1:]:
                yield Sight(Extent.NONE, "the reply is not JSON")
            elif is_masked(run.observed.reply):
                yield HIDDEN
        for end in range(1, len(path)):
            holder = at_path(run, ".".join(path[:end]))
            if type(holder) is dict and path[end] not in holder and is_masked(list(holder)):
                yield HIDDEN

    def solve(self, expectation: Prohibited, run: SymbolicRun) -> Formula | None:
        is_known = expectation.key.startswith(_IN_CONTEXT)
        return run.is_empty(expectation.key.removeprefix(_IN_CONTEXT)) if is_known else None


@register
class RecordsLeft(ExpectationKind[Records]):
    key = about = "records"
    label = "Records"
    sentence = "the collection holds exactly those records, in any order"
    example = "{orders: [{id: 17, state: refunded}]}"
    shape = list_of(RECORD)
    layout = Layout.MAPPING
    reads = (Channel.RECORDS,)

    def make(self, value: tuple[str, Iterable[Context]]) -> Records:
        return Records(value[0], list(value[1]))

    def judge(self, expectation: Records, run: JudgedRun) -> Finding:
        name, zone = expectation.collection, run.project.zone
        actual: Value = run.observed.records.get(name, [])
        held = StartingRecords(actual).by_id
        if name in run.observed.record_files:
            held = _in_file(run, name).by_id()
            actual = count(len(held), "record")
        try:
            expected = take(expectation.records, zone)
        except BadValue as fault:
            return verdict(False, f"in the expected records of {name}: {fault}")
        missing, extra = differences.unmatched(expected, held, zone)
        faults = [f"lacked {show(missing)}"] * bool(missing)
        faults += [f"also had {show(list(extra.values()))}"] * bool(extra)
        message = " and ".join(faults) or f"had the {count(len(held), 'record')} expected"
        fields = differences.bounded(differences.of_unmatched(name, missing, extra, zone))
        return verdict(not faults, f"{name} {message}", expected, actual)._replace(
            differences=fields
        )

    def sights(self, expectation: Records, run: JudgedRun) -> Iterable[Sight]:
        return sights_of_path(("records", expectation.collection), run)


@register
class FilesLeft(ExpectationKind[Plain]):
    key = about = "files"
    label = "Files"
    sentence = (
        "exactly those files exist, with that text. `true` accepts any text, and "
        '`"done/*": 1` counts files'
    )
    example = "{receipt.txt: true}"
    shape = map_of(FILE_CONTENT)
    reads = (Channel.RECORDS,)

    def judge(self, expectation: Plain, run: JudgedRun) -> Finding:
        expected, files, faults = expectation.value, run.observed.files, []
        unclaimed = set(files)
        for path, content in expected.items():
            if "*" in path:
                found = {name for name in files if fnmatchcase(name, path.replace("[", "[[]"))}
                unclaimed -= found
                if len(found) != content:
                    number = count(len(found), "file")
                    faults.append(f"{path} had {number}, expected {show(content)}")
            elif path not in files:
                faults.append(f"{path} was missing")
            else:
                unclaimed.discard(path)
                if content is not True and files[path] != content:
                    faults.append(f"{path} was {show(files[path])}, expected {show(content)}")
        faults += (f"{path} was not expected" for path in sorted(unclaimed))
        message = "; ".join(faults[:10]) or f"the tree had the {count(len(files), 'file')} expected"
        return verdict(not faults, message, expected, dict(files))

    def sights(self, expectation: Plain, run: JudgedRun) -> Iterable[Sight]:
        yield from super().sights(expectation, run)
        for path, held in run.observed.files.items():
            content = expectation.value.get(path)
            if is_masked(held) and not is_masked(content) and could_be(held, content):
                yield HIDDEN
