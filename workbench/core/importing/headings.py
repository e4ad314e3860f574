"""What the headings that people write mean for one automation."""

import re
from collections.abc import Iterable
from enum import Enum, auto
from typing import NamedTuple

from workbench.core.faults import BadValue
from workbench.core.formats.message_sheets import column_named
from workbench.core.language.keys import segments
from workbench.core.language.wording import suggest
from workbench.core.model.definitions import Action, Assistant
from workbench.core.shapes.vocabulary import Vocabulary, any_item


class ColumnUse(Enum):
    INPUT = auto()
    EXPECTED = auto()
    OWN = auto()  # caseId, tags and the like
    RECORD = auto()  # about an earlier run by hand, so no part of the case
    UNPLACED = auto()


class Meaning(NamedTuple):
    use: ColumnUse
    column: str = ""  # the heading to write
    why: str = ""  # it has no place


_OWN = {
    word: column
    for column, words in {
        "caseId": "caseid id case test testid testcase testcaseid testcasename testname casename "
        "name scenario scenarioid scenarioname tc tcid no nr testno caseno testcaseno ref #",
        "description": "description notes note comment comments remarks remark title summary "
        "annotation annotations purpose testdescription casedescription testcasedescription",
        "tags": "tags tag labels",
        "asOf": "asof runasof asofdate",
        "skip": "skip",
    }.items()
    for word in words.split()
}
_SAID = {
    word: column
    for column, words in {
        "message": "input query userquestion usermessage userinput userprompt userquery "
        "testquestion questions",
        "Expected response": "expected expectedreply expectedoutput expectedresult answer "
        "idealanswer referenceanswer groundtruth",
        "expected.usedTool": "expectedtool expectedtools",
        "expected.usedTopic": "expectedtopic",
        "expected.contains": "mustcontain shouldcontain",
        "expected.notContains": "mustnotcontain shouldnotcontain",
    }.items()
    for word in words.split()
}
_RECORD = re.compile(
    r"actual.*|passfail|passorfail|tester|testedby|testedon|datetested|author|owner|createdby|lastrun"
)
_VERDICT = re.compile(r"pass(ed)?|fail(ed)?|not (run|tested)|untested|todo|", re.IGNORECASE)
_EXPECTS = r"(?:expected|expect|exp|outputs?|out|results?|then|shouldbe)"
_EXPECTED = re.compile(rf"{_EXPECTS}{{1,2}}")
_GIVEN = re.compile(r"inputs?|in|given|when|context|inputcontext")
_UNIT = re.compile(r"\s*(?:\([^()]*\)|\[[^\[\]]*\])\s*$")


def _bare(text: str) -> str:
    """`Order total:` and `order.total` are both `ordertotal`."""
    return re.sub(r"[\W_]", "", text.casefold()) or text


def _index(keys: Iterable[str]) -> dict[str, set[str]]:
    """A key also goes by its last part, where no key has that as its whole name."""
    whole: dict[str, set[str]] = {}
    last: dict[str, set[str]] = {}
    for key in keys:
        whole.setdefault(_bare(key), set()).add(key)
        last.setdefault(_bare(key.rpartition(".")[2]), set()).add(key)
    return last | whole


class Headings:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.converses = isinstance(vocabulary.automation, Assistant)
        automation = vocabulary.automation
        self.takes_anything = isinstance(automation, Action) and not automation.inputs
        self._takes = vocabulary.declared if vocabulary.is_strict else sorted(vocabulary.read)
        given = (value for literal in vocabulary.reach.literals for value in literal.values())
        self.texts = {value for value in given if type(value) is str and value}  # that rules write
        self._inputs = _index(self._takes)
        self._outputs = _index(vocabulary.written)

    def of_row(self, texts: list[str], groups: list[str], values: list[set[str]]) -> list[Meaning]:
        """`groups` is the row above, where "Inputs" or "Expected" may span several columns."""
        meanings = []
        for text, group in zip(texts, groups, strict=True):
            is_group = _EXPECTED.fullmatch(_bare(group)) or _GIVEN.fullmatch(_bare(group))
            meaning = self.of(f"{group} {text}" if is_group and text and group != text else text)
            if is_group and meaning.use is ColumnUse.UNPLACED:
                alone = self.of(text)
                expects = _EXPECTED.fullmatch(_bare(group))
                meaning = meaning if expects and alone.use is not ColumnUse.EXPECTED else alone
            meanings.append(meaning)
        seen: set[str] = set()
        for at, (text, meaning) in enumerate(zip(texts, meanings, strict=True)):
            key = self.vocabulary.spelt(text)
            if meaning.use is ColumnUse.UNPLACED and key in self._takes:
                if any(other.column == f"expected.{key}" for other in meanings):
                    meaning = Meaning(ColumnUse.INPUT, key)
            elif (
                _bare(text) in ("status", "result", "testresult", "teststatus")
                and not key
                and not values[at] & self.texts
                and all(map(_VERDICT.fullmatch, values[at]))
            ):
                meaning = Meaning(ColumnUse.RECORD)
            if meaning.column == "caseId" and "caseId" in seen:
                meaning = Meaning(ColumnUse.OWN, "description")
            elif meaning.column in seen - {"", "description", "tags", "expected.contains"}:
                why = f"An earlier column is already {meaning.column}. Remove or rename one."
                meaning = Meaning(ColumnUse.UNPLACED, why=why)
            seen.add(meaning.column)
            meanings[at] = meaning
        return meanings

    def of(self, text: str) -> Meaning:
        if not text or len(text) > 200:
            return Meaning(ColumnUse.UNPLACED, why="Give the column a heading.")
        read = self._said if self.converses else self._keyed
        plain = _UNIT.sub("", text) or text
        is_actual = _bare(text).endswith("actual")
        if found := read(text) or (None if is_actual else read(plain)):
            return found
        if not is_actual and (column := _OWN.get(_bare(plain))):
            return Meaning(ColumnUse.OWN, column)
        if is_actual or _RECORD.fullmatch(_bare(plain)):
            return Meaning(ColumnUse.RECORD)
        vocabulary = self.vocabulary
        if isinstance(action := vocabulary.automation, Action) and _is_key(text):
            word, _, rest = text.partition(" ")
            if _EXPECTED.fullmatch(_bare(word)):
                if rest and not action.outputs:
                    return Meaning(ColumnUse.EXPECTED, f"expected.{rest}")
            elif not action.inputs:
                return Meaning(ColumnUse.INPUT, text)
        choices = [*self._takes, *(f"expected.{key}" for key in vocabulary.written)]
        choices = ["message", "Expected response"] if self.converses else choices
        why = f"It matches nothing that {vocabulary.name} takes or gives.{suggest(text, choices)}"
        return Meaning(ColumnUse.UNPLACED, why=why)

    def _said(self, text: str) -> Meaning | None:
        if not (column := column_named(text) or _SAID.get(_bare(text))):
            return None
        if column == "message" or column.startswith(("context.", "actor.")):
            return Meaning(ColumnUse.INPUT, column)
        return Meaning(
            ColumnUse.EXPECTED if column.lower().startswith("expected") else ColumnUse.OWN, column
        )

    def _keyed(self, text: str) -> Meaning | None:
        vocabulary, name = self.vocabulary, _bare(text)
        first, _, rest = (part.strip() for part in text.partition("."))
        if first.lower() == "expected" and _is_key(rest):
            return Meaning(ColumnUse.EXPECTED, f"expected.{vocabulary.spelt(rest) or rest}")
        if name == "caseid":
            return Meaning(ColumnUse.OWN, "caseId")
        inputs, outputs = self._inputs.get(name, set()), self._outputs.get(name, set())
        is_inner = "." in text and _is_key(text) and " " not in text and not outputs
        if text in vocabulary.declared or (is_inner and vocabulary.takes(text)):
            return Meaning(ColumnUse.INPUT, text)
        if is_inner and any_item(text) in vocabulary.written:
            return Meaning(ColumnUse.EXPECTED, f"expected.{text}")
        if inputs and outputs and not inputs & set(vocabulary.declared):
            why = f'It could be given or expected. Name it "Input {text}" or "Expected {text}".'
            return Meaning(ColumnUse.UNPLACED, why=why)
        if inputs or outputs:
            return _one(ColumnUse.INPUT, inputs) if inputs else _one(ColumnUse.EXPECTED, outputs)
        for cut in range(len(name) - 1, 0, -1):
            for word, key in ((name[:cut], name[cut:]), (name[cut:], name[:cut])):
                if _EXPECTED.fullmatch(word) and (keys := self._outputs.get(key)):
                    return _one(ColumnUse.EXPECTED, keys)
                if _GIVEN.fullmatch(word) and (keys := self._inputs.get(key)):
                    return _one(ColumnUse.INPUT, keys)
        if (_EXPECTED.fullmatch(name) or name in ("expectedoutcome", "expectedvalue")) and (
            vocabulary.written
        ):
            return _one(ColumnUse.EXPECTED, set(vocabulary.written))
        return None


def _one(use: ColumnUse, keys: set[str]) -> Meaning:
    columns = sorted(f"expected.{key}" if use is ColumnUse.EXPECTED else key for key in keys)
    if len(columns) == 1:
        return Meaning(use, columns[0])
    return Meaning(ColumnUse.UNPLACED, why=f"It could be {' or '.join(columns[:6])}. Name it so.")


def _is_key(text: str) -> bool:
    try:
        return bool(text and segments(text))
    except BadValue:
        return False
