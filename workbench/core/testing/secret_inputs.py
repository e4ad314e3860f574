"""Masks the values that are declared `secret`, in whatever is kept of an execution."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date
from decimal import Decimal
from typing import Any, TypeVar
from urllib.parse import quote, quote_plus

from msgspec import Struct
from msgspec.structs import replace

from workbench.core.faults import BadValue
from workbench.core.language.conditions import Expr, KeyRef, Operand, Record
from workbench.core.language.intake import is_typed_entry, take_context
from workbench.core.language.keys import lies_in, overlap
from workbench.core.language.logic import operand_keys
from workbench.core.language.values import Context, Value, as_text
from workbench.core.limits import MAX_DEPTH
from workbench.core.model.fields import Fields, conform
from workbench.core.model.lookups import outputs_of, target_of
from workbench.core.model.observation import Call, HumanAnswer, Observation, RuleOutcome
from workbench.core.model.outside import MASK
from workbench.core.model.project import ParsedProject
from workbench.core.model.reach import all_steps
from workbench.core.model.results import CaseResult, RowStatus
from workbench.core.model.steps import AppendStep, CallStep, LookupStep, SetStep, Step
from workbench.core.testing.replay import explain

T = TypeVar("T")

# A value of this length is masked wherever it stands. A shorter one, such as a PIN, may equal an
# amount by chance, so among values it is masked only where the rules can have put it.
_LONG = 7
# What is left of a value that a message cut short, if it is to count as that value.
_SHORTEST_STUMP, _LONGEST_STUMP = 4, 1000
_LONG_TRACE = 100
# The fields of records that hold names from the definitions, or measures, and never data.
_NOT_DATA = frozenset(
    {"automation", "suite", "case_id", "tags", "file", "name", "key", "path", "kind", "expectation"}
    | {"rule", "rules", "derived", "writers", "as_of", "duration_ms", "usage", "seen"}
    | {"line", "step", "depth", "exit_code", "repeats", "question", "isolation"}
)
_CONTEXTS = frozenset({"context", "input", "outputs"})


class _Flows(Record, frozen=True):
    """Where an automation has secrets. An action's input is the key `action:input`."""

    secret: frozenset[str] = frozenset()
    # Each key that is written, and the keys that its value is made of.
    writes: tuple[tuple[str, frozenset[str]], ...] = ()


def has_secrets(project: ParsedProject, automation: str) -> bool:
    return bool(_flows(project, automation).secret)


def without_secret_inputs(project: ParsedProject, result: CaseResult) -> CaseResult:
    """It comes with its traces, since none can be made again from a masked input."""
    if not has_secrets(project, result.automation):
        return result
    masker = Masker(project, result.automation)
    earlier = tuple(map(masker.traced, result.earlier))
    observed = result.observed and masker.traced(result.observed)
    return masker.mask(replace(result, earlier=earlier, observed=observed))


def without_idle_rows(observed: Observation) -> Observation:
    """For a trace that must be stored. Rows that did not match would be most of a long one."""
    trace = observed.trace or ()
    if len(trace) <= _LONG_TRACE:
        return observed
    idle = (RuleOutcome.NOT_MATCHED, RuleOutcome.NOT_REACHED)
    rows_out = (t for t in trace if not (t.outcome in idle and t.file.lower().endswith(".csv")))
    return replace(observed, trace=tuple(rows_out))


def plain_key(operand: Operand) -> str | None:
    """The key that an operand hands on untouched, if that is all that it does."""
    if isinstance(operand, KeyRef):
        return operand.key
    if isinstance(operand, Expr) and operand.source.strip() in operand_keys(operand):
        return operand.source.strip()
    return None


class _Spellings:
    """Finds secrets in text, in a time that does not grow with how many there are."""

    def __init__(self) -> None:
        self.known: set[str] = set()
        self._lengths: dict[str, set[int]] = {}  # of the long ones that start so
        self._sorted: list[str] = []

    def add(self, text: str) -> None:
        encoded = text.encode(errors="replace")
        escaped = (json.dumps(text, ensure_ascii=each)[1:-1] for each in (True, False))
        for each in text, *escaped, quote(encoded, safe=""), quote_plus(encoded):
            self.known.add(each)
            if len(each) >= _LONG:
                self._lengths.setdefault(each[:_LONG], set()).add(len(each))

    def masked(self, text: str, short_too: bool) -> str:
        pieces, end = list[str](), 0
        for at in range(len(text)):
            if at >= end and (length := self._length_at(text, at, short_too)):
                pieces += text[end:at], MASK
                end = at + length
        *cut, last = "".join([*pieces, text[end:]]).split("…")
        return "…".join([*map(self._without_stump, cut), last])

    def _length_at(self, text: str, at: int, short_too: bool) -> int:
        """Of the longest secret that starts there. A short one counts only as a whole word."""
        for length in sorted(self._lengths.get(text[at : at + _LONG], ()), reverse=True):
            if text[at : at + length] in self.known:
                return length
        if short_too and not (at and text[at - 1].isalnum()):
            for end in range(min(at + _LONG - 1, len(text)), at, -1):
                if text[at:end] in self.known and not text[end : end + 1].isalnum():
                    return end - at
        return 0

    def _without_stump(self, text: str) -> str:
        if len(self._sorted) != len(self.known):
            self._sorted = sorted(self.known)
        for at in range(max(0, len(text) - _LONGEST_STUMP), len(text) - _SHORTEST_STUMP + 1):
            place = bisect_left(self._sorted, tail := text[at:])
            if place < len(self._sorted) and self._sorted[place].startswith(tail):
                return text[:at] + MASK
        return text


class Masker:
    """Masks secret values. For one execution. It remembers each secret that it is shown, and masks
    it from then on."""

    def __init__(self, project: ParsedProject, automation: str) -> None:
        self._project, self._automation = project, automation
        self._flows = _flows(project, automation)
        self._secret = {_bare(key) for key in self._flows.secret}
        self._holders = {part for key in self._secret for part in _parents(key)}
        self._touched: set[str] = set()
        self._spellings = _Spellings()
        self.saw_mask = False  # in place of a secret's value
        self._touch(*self._secret)

    def __bool__(self) -> bool:
        return bool(self._secret)

    def may_reach(self, key: str) -> bool:
        """Whether the rules, or an action that echoes it, may put a secret at that key."""
        reach = self._project.reach(self._automation)
        self._touch(*map(_bare, (*reach.outputs, *reach.awaited)))
        return any(overlap(_bare(key), each) for each in self._touched)

    def input(self, given: Mapping[str, Any]) -> Context:
        """As a caller gave it, in any spelling, and even if the rules would refuse it."""
        if not self:
            return dict(given)
        self._learn(dict(given), "")
        with suppress(BadValue):
            taken = take_context(given, self._project.zone)
            self._learn(taken, "")
            conform(taken, self._project.reach(self._automation).declared, self._project.zone)
            self._learn(taken, "")
        masked: Context = self._keyed(dict(given), "")
        return masked

    def inputs_of(self, action: str, inputs: Context) -> Context:
        if not self:
            return inputs
        self._learn(inputs, f"{action}:")
        is_action = action in self._project.actions
        masked: Context = self._keyed(inputs, f"{action}:") if is_action else self._masked(inputs)
        return masked

    def traced(self, observed: Observation) -> Observation:
        if self._automation not in self._project.rulesets:
            return observed
        return replace(observed, trace=explain(self._project, self._automation, observed))

    def mask(self, record: T) -> T:
        """A text, a journal's entry, an observation or a result."""
        if not self:
            return record
        self._study(record)
        masked: T = self._masked(record)
        return masked

    def _study(self, record: object) -> None:
        match record:
            case CaseResult():
                for each in (*record.earlier, record.observed):
                    self._study(each)
                for row in record.rows:  # what was expected in place of a secret is one too
                    is_of_secret = _text_of(row.actual) in self._spellings.known
                    if is_of_secret and row.status is RowStatus.FAIL:
                        self._learn(row.expected, "", is_secret=True)
            case Observation():
                self.input(record.input)
                self._learn(record.context, "")
                for entry in record.journal:
                    self._study(entry)
            case HumanAnswer():
                self._learn(record.outputs, "")
            case Call():
                self._learn(record.inputs, f"{record.name}:")
                self._learn(record.outputs or {}, "")
                if self.inputs_of(record.name, record.inputs) != record.inputs:  # it may echo them
                    self._touch(*map(_bare, record.outputs or {}))

    def _touch(self, *keys: str) -> None:
        pending = list(keys)
        for key in pending:
            if key not in self._touched:
                self._touched.add(key)
                writes = self._flows.writes
                pending += (to for to, used in writes if any(overlap(key, each) for each in used))

    def _is_secret(self, key: str, value: Value) -> bool:
        """Text in place of the object that holds a secret may well be that object, as JSON."""
        is_declared = not self._secret.isdisjoint((key, *_parents(key)))
        return is_declared or (key in self._holders and type(value) is str)

    def _learn(self, value: Value, key: str, is_secret: bool = False) -> None:
        is_secret = is_secret or self._is_secret(key, value)
        if type(value) is dict:
            for name, item in value.items():
                if name != "DataType" or not is_typed_entry(value):
                    self._learn(item, _inside(key, name, value), is_secret)
        elif type(value) is list:
            for item in value:
                self._learn(item, key, is_secret)
        elif is_secret and value == MASK:
            self.saw_mask = True
        elif is_secret and (text := _text_of(value).strip()):
            self._spellings.add(text)

    def _keyed(self, value: Value, key: str) -> Value:
        if value is not None and self._is_secret(key, value):
            return MASK
        if type(value) is dict:
            return {
                self._spellings.masked(name, False): self._keyed(item, _inside(key, name, value))
                for name, item in value.items()
            }
        if type(value) is list:
            return [self._keyed(item, key) for item in value]
        return self._scalar(value, any(overlap(key, each) for each in self._touched))

    def _masked(self, value: Any) -> Any:
        if isinstance(value, Struct):
            names = (name for name in value.__struct_fields__ if name not in _NOT_DATA)
            return replace(value, **{name: self._field(value, name) for name in names})
        if type(value) is dict:
            return {
                self._spellings.masked(k, False): self._masked(item) for k, item in value.items()
            }
        if type(value) in (list, tuple):
            return type(value)(map(self._masked, value))
        return self._scalar(value, True)

    def _field(self, record: Struct, name: str) -> Any:
        value = getattr(record, name)
        if isinstance(record, Call) and name == "inputs":
            return self._keyed(value, f"{record.name}:")
        if name in _CONTEXTS:
            return self._keyed(value, "")
        return value if type(value) is int else self._masked(value)

    def _scalar(self, value: Value, short_too: bool) -> Value:
        if isinstance(value, str):
            masked = self._spellings.masked(str(value), short_too)
            return value if masked == value else masked  # a duration stays one
        text = _text_of(value)
        is_secret = text in self._spellings.known and (short_too or len(text) >= _LONG)
        return MASK if is_secret else value


def _text_of(value: Value) -> str:
    if type(value) is int:
        return str(Decimal(value))
    return as_text(value) if isinstance(value, str | Decimal | date) else ""


def _bare(key: str) -> str:
    """Without list indexes, and the same for `cardNumber` and a caller's `card_number`."""
    action, colon, key = key.rpartition(":")
    first, *inner = (re.sub(r"[-_ ]", "", each).casefold() for each in key.split("."))
    return action + colon + ".".join([first, *(each for each in inner if not each.isdigit())])


def _parents(key: str) -> Iterator[str]:
    while "." in key:
        key = key.rpartition(".")[0]
        yield key


def _inside(key: str, name: str, holder: Context) -> str:
    if name == "Value" and is_typed_entry(holder):
        return key
    return _bare(key + name if not key or key.endswith(":") else f"{key}.{name}")


def _flows(project: ParsedProject, automation: str) -> _Flows:
    return project.once(("secret flows", automation), lambda: _find_flows(project, automation))


def _find_flows(project: ParsedProject, automation: str) -> _Flows:
    reach, secret = project.reach(automation), set[str]()
    for name in (automation, *reach.automations):
        if action := project.actions.get(name):
            secret |= {f"{name}:{key}" for key in _secret_keys(action.inputs)}
            secret.update(_secret_keys(action.outputs))
        if (each := project.automations.get(name)) and (name == automation or not action):
            secret.update(_secret_keys(each.inputs))
    secret.update(key for outputs in reach.answers.values() for key in _secret_keys(outputs))
    if not secret:
        return _Flows()
    written = [(key, operand) for _, key, operand in written_operands(project, automation)]
    # What is handed untouched to a secret input was a secret from the start.
    copies = {(key, source) for key, operand in written if (source := plain_key(operand))}
    pending = list(secret)
    for key in pending:
        inside = ((to, source) for to, source in copies if lies_in(key, to))
        found = {source + key[len(to) :] for to, source in inside if not overlap(to, source)}
        pending += (new := {each for each in found - secret if each.count(".") < MAX_DEPTH})
        secret |= new
    writes = {(_bare(key), frozenset(map(_bare, operand_keys(each)))) for key, each in written}
    return _Flows(frozenset(secret), tuple(each for each in writes if each[1]))


def written_operands(
    project: ParsedProject, automation: str
) -> Iterator[tuple[Step, str, Operand]]:
    """Each step that it can take, with each key that the step writes, and from what."""
    for name in (automation, *project.uses(automation)):
        if ruleset := project.rulesets.get(name):
            own = (step for rule in ruleset.rules for step in rule.then + rule.otherwise)
            for step in all_steps(own, project.action_sets):
                yield from ((step, *pair) for pair in _written(project, name, step))


def _written(project: ParsedProject, ruleset: str, step: Step) -> Iterator[tuple[str, Operand]]:
    match step:
        case SetStep(values) | AppendStep(values):
            yield from values
        case CallStep(action, values):
            yield from ((f"{action}:{key}", operand) for key, operand in values)
        case LookupStep(name) if table := project.rulesets[ruleset].tables.get(name):
            cells = (cell for row in table.rows for cell in outputs_of(row))
            yield from ((target_of(step, key), each) for key, each in (*cells, *step.default))


def _secret_keys(fields: Fields) -> Iterator[str]:
    for key, field in fields.items():
        if field.secret:
            yield key
        yield from (f"{key}.{inner}" for inner in _secret_keys(field.items))
