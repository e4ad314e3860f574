"""The form with which a person answers a human step."""

import re
from datetime import tzinfo

import msgspec
from django.http import QueryDict

from workbench.apps.accounts.errors import Invalid
from workbench.core.formats.nodes import parse_value
from workbench.core.language.faults import BadValue
from workbench.core.language.keys import read, write
from workbench.core.language.values import Context, Value, ValueType, as_text, show
from workbench.core.model.fields import conform
from workbench.core.rules.questions import Question

_CONTROLS: dict[ValueType | None, str] = {
    ValueType.NUMBER: "number",
    ValueType.DATE: "date",
    ValueType.DATE_TIME: "datetime-local",
}
_WRITTEN_AS: dict[ValueType | None, str] = {
    ValueType.LIST: "A list, such as [a, b].",
    ValueType.OBJECT: "Names and values, such as {a: 1}.",
    None: "A number, true, false or text.",
}


class AnswerField(msgspec.Struct, frozen=True):
    name: str
    label: str
    hint: str
    control: str
    choices: tuple[tuple[str, str], ...]
    options: tuple[str, ...]
    suggested: tuple[Value, ...]
    is_required: bool


def answer_field(question: Question) -> AnswerField:
    field = question.field
    kind = field.type if field else None
    now = "" if question.held is None else f"Now {show(question.held, 80)}."
    hints = (field.description if field else "", now, _WRITTEN_AS.get(kind, ""))
    allowed = field.values if field and kind is not ValueType.LIST else None
    return AnswerField(
        _name(question),
        _label(question.key),
        " ".join(filter(None, hints)),
        _CONTROLS.get(kind, "text"),
        (("true", "Yes"), ("false", "No")) if kind is ValueType.BOOLEAN else (),
        tuple(map(as_text, allowed or ())),
        question.compared_with,
        _is_required(question),
    )


def read_answer(form: QueryDict, questions: list[Question], zone: tzinfo) -> Context:
    """A field that is left empty is left out, so its key stays as it was."""
    outputs: Context = {}
    for question in questions:
        if text := form.get(_name(question), "").strip():
            try:
                write(outputs, question.key, _value(question, text, zone))
            except BadValue as fault:
                raise Invalid(f"{_label(question.key)}: {fault}.") from None
    blank = [each for each in questions if each.is_open and read(outputs, each.key) is None]
    says_nothing = len(blank) == sum(each.is_open for each in questions)
    wanted = [
        _label(each.key)
        for each in blank
        if _is_required(each) or (says_nothing and not each.is_declared)
    ]
    if wanted:
        raise Invalid(f"The rules need an answer to go on. Fill in: {', '.join(wanted)}.")
    return outputs


def _is_required(question: Question) -> bool:
    """Rules take a blank yes or no, or a blank verdict, for a refusal that nobody gave."""
    field = question.field
    if not question.is_open or field is None:
        return False
    if question.is_declared:
        return field.required or field.type is ValueType.BOOLEAN
    return field.type is ValueType.BOOLEAN or bool(field.values or question.compared_with)


def _value(question: Question, text: str, zone: tzinfo) -> Value:
    field = question.field
    held = {"answer": parse_value(text) if (field and field.type) in _WRITTEN_AS else text}
    if field and (faults := conform(held, {"answer": field}, zone)):
        raise BadValue(faults[0].removeprefix("answer: "))
    return held["answer"]


def _name(question: Question) -> str:
    return f"answer.{question.key}"


def _label(key: str) -> str:
    """`managerApproved` reads as "Manager approved"."""
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[._-]+", " ", key).strip().capitalize()
