"""Asks the project's model for inputs worth trying. It runs none of them."""

from collections.abc import Iterable, Iterator
from itertools import islice

from workbench.core.faults import BadValue
from workbench.core.language.codec import to_json
from workbench.core.language.conditions import Record
from workbench.core.language.intake import take_context
from workbench.core.language.values import Context, Value, same, show
from workbench.core.language.wording import describe
from workbench.core.model.cases import Case
from workbench.core.model.definitions import Action, Assistant, Automation, RuleSet
from workbench.core.model.effects import CannotRun
from workbench.core.model.fields import Fields
from workbench.core.model.outside import Outside
from workbench.core.model.project import ParsedProject
from workbench.core.rules.admitting import admission_of
from workbench.core.rules.asking import ask_ai, json_in
from workbench.core.shapes.vocabulary import Vocabulary, keys_in

_INSTRUCTIONS = (
    "You suggest test inputs. Prefer boundaries, missing and unusual values, and what the existing "
    "tests leave out. Reply with JSON only, in this form: "
    '{"tests": [{"inputs": {...}, "reason": "what this would show, in one sentence"}]}'
)
_MOST_RULES = 100
_MOST_EXAMPLES = 20


class Suggested(Record, frozen=True):
    inputs: Context
    reason: str = ""


def suggest_tests(
    project: ParsedProject,
    automation: str,
    existing: Iterable[Case],
    outside: Outside,
    count: int = 5,
) -> list[Suggested]:
    """For an assistant the inputs are `{message}`. Raises CannotRun."""
    defined = project.automations[automation]
    tried = [_inputs(case, defined) for case in islice(existing, _MOST_EXAMPLES)]
    lines = [
        *_describe(project, defined),
        "Existing tests:",
        *(to_json(each).decode() for each in tried),
    ]
    answer = ask_ai(
        project, outside, _INSTRUCTIONS, "\n".join([*lines, f"Suggest {count} new tests."])
    )
    found: list[Suggested] = []
    for each in _read(answer.text, Vocabulary.of(project, automation)):
        is_usable = not isinstance(defined, Assistant) or isinstance(
            each.inputs.get("message"), str
        )
        if isinstance(defined, RuleSet) and admission_of(project, defined).faults(each.inputs):
            continue
        if is_usable and not any(same(each.inputs, old) for old in tried):
            tried.append(each.inputs)
            found.append(each)
    if not found:
        raise CannotRun(
            f"The model suggested nothing new that could be used. It said: {show(answer.text)}"
        )
    return found[:count]


def _inputs(case: Case, automation: Automation) -> Context:
    given = case.steps[0].input
    return {"message": given.message} if isinstance(automation, Assistant) else given.context


def _describe(project: ParsedProject, automation: Automation) -> Iterator[str]:
    yield f"The {automation.kind.noun} {automation.name}: {automation.description}"
    if isinstance(automation, Assistant):
        yield f"Its instructions: {automation.instructions}"
        yield f"Its tools: {', '.join(automation.tools)}"
        yield "Its one input is message: what a user writes to it."
        return
    yield "Its inputs:"
    yield from _fields(project.reach(automation.name).declared)
    if isinstance(automation, Action):
        yield f"Its outputs: {', '.join(automation.outputs)}"
    elif isinstance(automation, RuleSet):
        yield from (f"It refuses an input unless {describe(a.that)}" for a in automation.assume)
        yield "Its rules:"
        for rule in automation.in_order[:_MOST_RULES]:
            yield f"- {rule.name}: when {describe(rule.when)}"
        yield from (
            f"{name} means: {describe(project.conditions[name])}"
            for name in sorted(project.reach(automation.name).conditions)
        )


def _fields(fields: Fields, prefix: str = "") -> Iterator[str]:
    for key, field in fields.items():
        facts = {"one of": field.values, "at least": field.min, "at most": field.max}
        said = [f"{words} {show(value)}" for words, value in facts.items() if value is not None]
        told = ", ".join([field.type_name, *["required"] * field.required, *said])
        yield f"- {prefix}{key}: {told}. {field.description}"
        yield from _fields(field.items, f"{prefix}{key}[].")
        yield from _fields({f"{key}[]": field.each} if field.each else {}, prefix)


def _read(text: str, vocabulary: Vocabulary) -> Iterator[Suggested]:
    document: Value = json_in(text) or json_in(text[text.find("{") : text.rfind("}") + 1])
    listed = document.get("tests", [document]) if isinstance(document, dict) else document
    for item in listed if isinstance(listed, list) else ():
        if isinstance(item, dict) and isinstance(item.get("inputs"), dict):
            try:
                inputs = take_context(item["inputs"], vocabulary.project.zone)
            except BadValue:
                continue
            if not any(map(vocabulary.meant_input, keys_in(inputs))):
                yield Suggested(inputs, str(item.get("reason") or "")[:500])
