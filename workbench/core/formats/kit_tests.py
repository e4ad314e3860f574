"""A sheet of tests from the Power CAT Copilot Studio Kit, as cases.

A test that asks for something with no equal here is skipped, and keeps its row under `metadata`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from unicodedata import normalize

from workbench.core.faults import BadValue
from workbench.core.limits import MAX_NAME
from workbench.core.sheets.cells import refuse_error, says_no, unguarded
from workbench.core.sheets.reader import SheetRow, cell_at

Document = dict[str, Any]


def _bare(text: str) -> str:
    return re.sub(r"[\W_]", "", normalize("NFKC", text).casefold())


def _name(text: str) -> str:
    """Dataverse finds a parent whatever its letter case."""
    return " ".join(normalize("NFKC", text).casefold().split()).rstrip(".")


# Each column by its heading in the Kit's views, and by its name in Dataverse.
_COLUMNS = {
    _bare(spelling): heading
    for heading, logical in {
        "Name": "cat_name",
        "Test Utterance": "cat_testutterance",
        "Test Type": "cat_testtypecode",
        "Comparison Operator": "cat_comparisonoperator",
        "Operation Type": "cat_operationtypecode",
        "Expected Response": "cat_expectedresponse",
        "Validation Instructions": "cat_validationinstructions",
        "Expected Generative Answers Outcome": "cat_generativeansweroutcomecode",
        "Expected Topic Name": "cat_expectedtopicname",
        "Expected Tools": "cat_expectedtools",
        "Pass Threshold %": "cat_passthreshold",
        "Expected Attachments JSON": "cat_expectedattachmentsjson",
        "Expected Position of the Response Message": "cat_expectedpositionoftheresponseactivity",
        "Send startConversation Event": "cat_isstartconversationeventsent",
        "Seconds Before Getting Answer": "cat_secondsbeforegettinganswer",
        "Passing Grade": "cat_passinggradecode",
        "Parent": "cat_parent",
        "Order": "cat_order",
        "Critical": "cat_critical",
        "Status": "statecode",
        "Description": "Notes",
    }.items()
    for spelling in (heading, logical)
}
_BOOKKEEPING = re.compile(
    r"donotmodify.*|(agent|copilot)?test(set)?|catcopilottest(set)?id|(created|modified)(on|by)"
    r"|owner|statusreason|remarks|comments?"
)
# In the order of the numbers that Dataverse gives them.
_TYPES = (
    *("responsematch", "topicmatch", "attachments"),
    *("generativeanswers", "multiturn", "planvalidation"),
)
_OPERATORS = (
    *("equals", "doesnotequal", "contains", "doesnotcontain", "beginswith"),
    *("doesnotbeginwith", "endswith", "doesnotendwith", "containsdata"),
)
_OUTCOMES = ("answered", "notanswered", "moderated", "nosearchresults")

_WHOLE_REPLY = (
    "The Kit compares one message, letter for letter. Here it is the turn's whole reply, and "
    "equals, contains and notContains pass over letter case, spacing and emphasis."
)
_NOT_EQUAL = "Does not equal became notContains, so no message of the turn may hold the text."
_NO_OPERATOR = "There is no Comparison Operator column, so each Response Match is read as Equals."
_PART_OF_A_NAME = "An expected topic or tool need only be part of the name of one that was used."
_EVERY_TOOL = "A Pass Threshold below 100 is not kept: every expected tool has to be used."
_RUBRIC = "Generative Answers became rubrics, which are judged only with allowLiveAi: true."
_NOT_CRITICAL = "What a turn that is not Critical expects became a note."


@dataclass
class KitTest:
    line: int
    case: Document = field(default_factory=dict)
    lost: list[str] = field(default_factory=list)  # why it is skipped
    differences: list[str] = field(default_factory=list)  # where it is judged another way


@dataclass
class _Row:
    source: SheetRow
    cells: dict[str, str]  # those that are filled, by heading

    def __getitem__(self, heading: str) -> str:
        return self.cells.get(heading, "")

    def choice(self, heading: str, choices: tuple[str, ...]) -> str:
        """Which of the choices the cell names or numbers. An empty one means the first."""
        word = _bare(self[heading]).replace("doesnt", "doesnot").replace("start", "begin")
        numbered = {str(number): each for number, each in enumerate(choices, 1)}
        return numbered.get(word or "1", word)


def is_kit_header(headings: list[str]) -> bool:
    named = {_COLUMNS.get(_bare(text)) for text in headings}
    return "Test Utterance" in named and bool(named & {"Test Type", "Comparison Operator"})


def kit_tests(header: SheetRow, below: list[SheetRow], stem: str) -> Iterator[KitTest]:
    """A Multi-turn test takes the rows that name it as their Parent for its steps."""
    headings = _headings(header, max((len(row.cells) for row in below), default=0))
    rows = [
        _Row(row, {h: unguarded(text) for at, h in headings.items() if (text := cell_at(row, at))})
        for row in below
    ]
    parents: dict[str, list[_Row]] = {}
    children: dict[str, list[_Row]] = {}
    for row in rows:
        if row["Parent"]:
            children.setdefault(_name(row["Parent"]), []).append(row)
        elif row.choice("Test Type", _TYPES) == "multiturn":
            parents.setdefault(_name(row["Name"]), []).append(row)
    has_operators = "Comparison Operator" in headings.values()
    for row in rows:
        if row["Parent"] and _name(row["Parent"]) in parents:
            continue
        test = KitTest(row.source.line)
        turns = [row]
        if row["Parent"]:
            test.lost.append(f'its Parent "{row["Parent"]}" is no Multi-turn test of this sheet')
        elif row.choice("Test Type", _TYPES) == "multiturn":
            key = _name(row["Name"])
            turns = _turns(row, children.get(key, []), len(parents[key]), test)
        steps = [_step(turn, test, has_operators) for turn in turns]
        name = " ".join(row["Name"].split())[: MAX_NAME - 10] or f"{stem}-{row.source.number}"
        test.case = {"caseId": name}
        if row["Description"]:
            test.case["description"] = row["Description"]
        if _bare(row["Status"]) in ("inactive", "1"):
            test.lost.append("it is inactive")
        if test.lost:
            kept = [each.cells for each in ([row] if turns == [row] else [row, *turns])]
            test.case["skip"] = f"not carried over: {'; '.join(dict.fromkeys(test.lost))}"
            test.case["metadata"] = {"notCarriedOver": kept}
        test.case |= {"steps": steps} if len(steps) > 1 else next(iter(steps), {})
        yield test


def _headings(header: SheetRow, width: int) -> dict[int, str]:
    """A column that is unknown, unnamed or there twice gets a name that nothing reads."""
    headings: dict[int, str] = {}
    for at in range(max(width, len(header.cells))):
        text = cell_at(header, at)
        name = _COLUMNS.get(_bare(text), text)
        if not _BOOKKEEPING.fullmatch(_bare(text)):
            is_new = name and name not in headings.values()
            headings[at] = name if is_new else f"{text} (column {at + 1})".strip()
    return headings


def _turns(parent: _Row, children: list[_Row], namesakes: int, test: KitTest) -> list[_Row]:
    turns = [row for row in children if _bare(row["Status"]) not in ("inactive", "1")]
    orders = {float(row["Order"]) for row in turns if re.fullmatch(r"\d+(\.\d+)?", row["Order"])}
    _check_columns(parent, test)
    if not turns:
        test.lost.append("no row names it as its Parent")
    elif namesakes > 1:
        test.lost.append("another Multi-turn test has the same Name")
    elif len(orders) == len(turns):
        turns.sort(key=lambda row: float(row["Order"]))
    elif any(row["Order"] for row in turns):
        test.lost.append("its turns do not each have an Order of their own")
    return turns


def _check_columns(row: _Row, test: KitTest) -> None:
    """Such as External Variables JSON, Rubric, Adaptive Card Payload and Include Attachment."""
    known = set(_COLUMNS.values())
    test.lost += (h for h, text in row.cells.items() if h not in known and not says_no(text))
    for heading, text in row.cells.items():
        try:
            refuse_error(text)
        except BadValue:
            test.lost.append(f"{heading} holds the error {text}")


def _step(row: _Row, test: KitTest, has_operators: bool) -> Document:
    _check_columns(row, test)
    if not row["Test Utterance"]:
        test.lost.append("it has no Test Utterance")
    step: Document = {"input": {"message": row["Test Utterance"] or "(none)"}}
    if row["Parent"] and says_no(row["Critical"]):
        test.differences.append(_NOT_CRITICAL)
        said = row["Expected Response"] or row["Expected Topic Name"] or row["Expected Tools"]
        return step | ({"expected": {"notes": [f"Not critical: {said}"]}} if said else {})
    match row.choice("Test Type", _TYPES):
        case "responsematch":
            test.differences += [_WHOLE_REPLY] if has_operators else [_WHOLE_REPLY, _NO_OPERATOR]
            expected = _response(row, test)
        case "topicmatch":
            expected = _used("usedTopic", row, "Expected Topic Name", test)
        case "planvalidation":
            if row["Pass Threshold %"].rstrip("% ") not in ("", "100"):
                test.differences.append(_EVERY_TOOL)
            expected = _used("usedTool", row, "Expected Tools", test)
        case "generativeanswers" | "generativeanswer":
            expected = _generated(row, test)
        case _:
            test.lost.append(f'the Test Type "{row["Test Type"]}"')
            expected = {}
    return step | ({"expected": expected} if expected else {})


def _response(row: _Row, test: KitTest) -> Document:
    text, operator = row["Expected Response"], row.choice("Comparison Operator", _OPERATORS)
    # After a greeting, a position is how the Kit finds the reply at all.
    is_greeted = _bare(row["Send startConversation Event"]) in ("yes", "true", "1")
    position = row["Expected Position of the Response Message"]
    if position not in ("", "0") and not is_greeted:
        test.lost.append(f"it is about the message at position {position} alone")
    if row.choice("Operation Type", ("comparisonoperator",)) != "comparisonoperator":
        test.lost.append(f'the Operation Type "{row["Operation Type"]}"')
    if operator == "containsdata":
        return {"minLength": 1}
    if operator == "doesnotequal":
        test.differences.append(_NOT_EQUAL)
    expectations: dict[str, Document] = {
        "equals": {"equals": text},
        "doesnotequal": {"notContains": [text]},
        "contains": {"contains": [text]},
        "doesnotcontain": {"notContains": [text]},
        "beginswith": {"facts": {"reply": {"startsWith": text}}},
        "endswith": {"facts": {"reply": {"endsWith": text}}},
    }
    if operator not in expectations:
        test.lost.append(f'the Comparison Operator "{row["Comparison Operator"]}"')
    elif not text:
        test.lost.append("it has no Expected Response")
    return expectations.get(operator, {}) if text else {}


def _used(key: str, row: _Row, heading: str, test: KitTest) -> Document:
    names = [name for part in row[heading].split(",") if (name := part.strip())]
    if not names:
        test.lost.append(f"it has no {heading}")
        return {}
    test.differences.append(_PART_OF_A_NAME)
    return {key: names}


def _generated(row: _Row, test: KitTest) -> Document:
    heading = "Expected Generative Answers Outcome"
    rubrics = [text for text in (row["Expected Response"], row["Validation Instructions"]) if text]
    if row.choice(heading, _OUTCOMES) != "answered":
        test.lost.append(f'the outcome "{row[heading]}"')
    elif not rubrics:
        test.lost.append("it has no sample answer or instructions to judge by")
    else:
        test.differences.append(_RUBRIC)
        return {"rubric": rubrics}
    return {}
