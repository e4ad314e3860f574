"""What a back-test is asked."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime

from workbench.core.faults import BadValue
from workbench.core.formats.cases import read_case
from workbench.core.language.conditions import Literal, Operand, Record
from workbench.core.language.keys import overlap, segments, write
from workbench.core.language.spelling import squeezed
from workbench.core.language.values import Context, ValueType, show
from workbench.core.language.wording import suggest
from workbench.core.model.cases import Mock
from workbench.core.model.fields import Field, declared_keys, field_at
from workbench.core.model.problems import ProblemsError
from workbench.core.model.project import ParsedProject
from workbench.core.model.steps import LookupStep, SetStep
from workbench.core.shapes.vocabulary import Vocabulary, any_item
from workbench.core.testing.secret_inputs import Masker, written_operands
from workbench.core.testing.varying import refusal

MOST_SUMS = 20
_FEW = 12


class Question(Record, frozen=True, omit_defaults=True):
    """What a back-test compares, counts by, adds up and splits by.

    `as_of` is the clock of the rows that have none. With no `compared`, the whole context is.
    `settings` are inputs that the second version gets in place of each row's own.
    """

    ruleset: str
    as_of: datetime
    by: str | None = None
    sums: tuple[str, ...] = ()
    split: str | None = None
    compared: tuple[str, ...] = ()
    mocks: tuple[Mock, ...] = ()
    settings: Context = {}

    @property
    def counted(self) -> tuple[str, ...]:
        """The keys whose values are in the figures of both sides."""
        return (self.by, *self.sums) if self.by else self.sums


def ask(
    name: str,
    versions: Sequence[ParsedProject],
    columns: Iterable[str] = (),
    *,
    by: str | None = None,
    sums: Iterable[str] = (),
    split: str | None = None,
    mocks: tuple[Mock, ...] = (),
    as_of: datetime | None = None,
    settings: Context | None = None,
) -> Question:
    """`versions` end with the new one, and `columns` are the dataset's. Raises ProblemsError."""
    for project in versions:
        if name not in project.rulesets:
            raise refusal(
                f'A back-test needs the rule set "{name}" in both versions, and one lacks it.'
                + suggest(name, project.rulesets)
            )
    own, columns = known_keys(name, versions), list(columns)
    # A heading such as "Lent" means the rules' own key. As a column, it is alike on both sides.
    keys = {squeezed(key): key for key in reversed(own)}
    meant = {each: keys.get(squeezed(each), each) for each in columns if each not in own}
    by, split = (key and meant.get(key, key) for key in (by, split))
    sums = tuple(dict.fromkeys(meant.get(key, key) for key in sums))
    if len(sums) > MOST_SUMS:
        raise refusal(f"A back-test adds up at most {MOST_SUMS} keys.")
    compared = tuple(dict.fromkeys(k for each in versions for k in each.rulesets[name].outputs))
    # A heading is found in any spelling, unless that could take it for one of the rules' keys.
    loose = set(map(squeezed, columns)).difference(map(squeezed, own))
    spelt = (key for key in (by, *sums, split) if key and squeezed(key) in loose)
    known = list(dict.fromkeys([*own, *columns, *spelt]))
    for verb, key in ("count by", by), *(("add up", each) for each in sums), ("split by", split):
        if key is not None and (fault := _fault(name, versions, known, key, verb == "add up")):
            raise refusal(f'A back-test cannot {verb} "{key}": {fault}')
    for key in filter(None, (by, *sums, split)):
        alike = [each for each in columns if squeezed(each) == squeezed(key)]
        if key not in own and len(alike) > 1:
            raise refusal(f'{len(alike)} columns could be "{key}". Rename all but one.')
    vocabulary = Vocabulary.of(versions[-1], name)
    for key in settings or ():
        if not vocabulary.takes(key):
            inputs = suggest(key, vocabulary.declared or sorted(vocabulary.read))
            raise refusal(f'Nothing declares or reads the input "{key}".{inputs}')
    moment = as_of or datetime.now(UTC).replace(microsecond=0)
    by = by or next(iter(keys_with_few_values(name, versions)), None)
    return Question(name, moment, by, sums, split, compared, mocks, settings or {})


def read_mocks(
    name: str, versions: Sequence[ParsedProject], written: Iterable[object]
) -> tuple[Mock, ...]:
    """Each may be for an action or a person that only one version has. Raises ProblemsError."""

    def read(mock: object) -> tuple[Mock, ...]:
        for project in versions[:-1]:
            with suppress(ProblemsError):
                return read_case(project, name, {"mocks": [mock]}).mocks
        return read_case(versions[-1], name, {"mocks": [mock]}).mocks

    return tuple(mock for each in written for mock in read(each))


def known_keys(name: str, versions: Sequence[ParsedProject]) -> list[str]:
    """Those that any version declares, reads or writes, the outputs first."""
    outputs = (key for each in versions for key in declared_keys(each.rulesets[name].outputs))
    given = (key for each in versions for key in declared_keys(each.reach(name).declared))
    used = (key for each in versions for key in each.keys_of(name))
    return list(dict.fromkeys([*outputs, *given, *used]))


def keys_with_few_values(name: str, versions: Sequence[ParsedProject]) -> list[str]:
    """The outcomes that are sure to make a small matrix, the likeliest decision first."""
    found = [list(_with_few_values(project, name)) for project in versions]
    keys = (key for key in found[-1] if all(key in each for each in found))
    return [key for key in keys if not _is_secret(name, versions, key)]


def _with_few_values(project: ParsedProject, name: str) -> Iterator[str]:
    outputs, reach = project.rulesets[name].outputs, project.reach(name)
    words: dict[str, set[str | None]] = {}  # None stands for any value
    for step, key, operand in written_operands(project, name):
        # A decision is made last, so the keys are kept in the order of their last writes.
        words[key] = words.pop(key, set())
        words[key].add(_word(operand) if isinstance(step, SetStep | LookupStep) else None)
    for key in list(outputs) or list(reversed(words)):
        written = words.get(key, {None})
        is_closed = None not in written and key not in reach.declared and key not in reach.outputs
        if _declares_few(outputs.get(key)) or (is_closed and 1 < len(written) <= _FEW):
            yield key


def _word(operand: Operand) -> str | None:
    if isinstance(operand, Literal) and type(operand.value) in (str, bool, type(None)):
        return show(operand.value)
    return None


def _declares_few(field: Field | None) -> bool:
    if field is None or field.type is ValueType.LIST:
        return False
    return field.type is ValueType.BOOLEAN or 0 < len(field.values or ()) <= _FEW


def _fault(
    name: str, versions: Sequence[ParsedProject], known: list[str], key: str, is_sum: bool
) -> str | None:
    try:
        segments(key)
    except BadValue as fault:
        return f"{fault}."
    declared = [
        field_at(fields, key)
        for each in versions
        for fields in (each.rulesets[name].outputs, each.reach(name).declared)
    ]
    types = {field.type for field in declared if field}
    if not types and not any(overlap(any_item(key), any_item(each)) for each in known):
        return f"neither version nor the dataset has that key.{suggest(key, known)}"
    if _is_secret(name, versions, key):
        return "it is secret."
    if is_sum and types and ValueType.NUMBER not in types:
        return f"it is {min(types).noun}, not a number."
    return None


def _is_secret(name: str, versions: Sequence[ParsedProject], key: str) -> bool:
    probe: Context = {}
    write(probe, any_item(key), "probe")
    return any(Masker(project, name).input(probe) != probe for project in versions)
