"""A rule as a sentence, in pieces that a page can mark up. It reads unfinished rules too."""

from collections.abc import Iterable

from msgspec import Struct

from workbench.core.formats.written import (
    form_of,
    group_of,
    kind_of,
    operator_of,
    phrase_of,
    policy_words,
    verb_of,
)
from workbench.core.language.operators import OperandForm
from workbench.core.yaml import typed
from workbench.core.yaml.tree import Tree, find


class Fragment(Struct, frozen=True):
    """A piece of a sentence. `look` is word, lead, key, value or formula."""

    text: str
    look: str = "word"


Fragments = list[Fragment]
_CALLS = {
    "call": "call",
    "human": "ask a person for",
    "run": "run",
    "do": "do",
}
_PROMISES = {
    ("capabilities", "forbidden"): ("", " is not called"),
    ("capabilities", "required"): ("", " is called"),
    ("rules", "matched"): ("rule ", " matches"),
    ("rules", "notMatched"): ("rule ", " does not match"),
}
_OF_A_TURN = {
    "contains": "the reply contains ",
    "notContains": "the reply does not contain ",
    "usedTool": "it uses the tool ",
    "notUsedTool": "it does not use the tool ",
}


def sentence(rule: Tree) -> Fragments:
    when, otherwise = find(rule, ("when",)), find(rule, ("else",))
    pieces = [*_opening(when), Fragment(", " if when else " "), *_steps(find(rule, ("then",)))]
    if otherwise:
        pieces += [Fragment(". "), Fragment("Otherwise ", "lead"), *_steps(otherwise)]
    return [*pieces, Fragment(".")]


def promise(invariant: "Tree | None") -> Fragments:
    when, expected = find(invariant, ("when",)), find(invariant, ("expected",))
    return [*_opening(when), Fragment(", "), *expectations(expected), Fragment(".")]


def assumed(assumption: "Tree | None") -> Fragments:
    that = find(assumption, ("that",)) or assumption
    return [Fragment("Assumes ", "lead"), *_condition(that), Fragment(".")]


def truth(condition: "Tree | None") -> Fragments:
    return [Fragment("True when ", "lead"), *_condition(condition), Fragment(".")]


def deeds(steps: "Tree | None") -> Fragments:
    return [Fragment("Steps: ", "lead"), *_steps(steps), Fragment(".")]


def expectations(expected: "Tree | None") -> Fragments:
    parts = [_condition(each) for each in typed.as_list(find(expected, ("assertions",)))]
    for path, (before, after) in _PROMISES.items():
        names = typed.as_list(find(expected, path))
        parts += ([Fragment(before), _name(name), Fragment(after)] for name in names)
    parts += map(_expected_call, typed.as_list(find(expected, ("calls",))))
    absent = typed.as_list(find(expected, ("prohibited",)))
    parts += ([_name(path), Fragment(" is missing, false or empty")] for path in absent)
    told = {"assertions", "calls", "prohibited", *_OF_A_TURN, *(path[0] for path in _PROMISES)}
    for key in ("errors", "warnings"):
        if typed.is_false(find(expected, (key,))):
            parts.append([Fragment(f"there are no {key}")])
            told.add(key)
    for key, phrase in _OF_A_TURN.items():
        parts += (
            [Fragment(phrase), _message(each)] for each in typed.as_list(find(expected, (key,)))
        )
    rest = expected.items() if isinstance(expected, dict) else ()
    parts += ([_name({key: value}, "formula")] for key, value in rest if key not in told)
    return _joined(parts, " and ") or [Fragment("…")]


def _opening(when: "Tree | None") -> Fragments:
    return [Fragment("When ", "lead"), *_condition(when)] if when else [Fragment("Always", "lead")]


def _with(call: Tree) -> Fragments:
    passed = find(call, ("with",))
    return (
        [Fragment(" with "), *_pairs(passed, " = ")] if passed and isinstance(passed, dict) else []
    )


def _expected_call(call: Tree) -> Fragments:
    if not isinstance(call, dict) or call.keys() - {"name", "times", "with"}:
        return [Fragment("a call is "), _name(call, "formula")]
    called = f" is called{_how_often(call.get('times'))}"
    return [_name(call.get("name")), Fragment(called), *_with(call)]


def _how_often(times: "Tree | None") -> str:
    bound = ""
    if isinstance(times, dict) and len(times) == 1 and (found := operator_of(times)):
        bound, times = phrase_of(found[1]).removeprefix("is"), times[found[0]]
        bound = f" {bound.strip()}".rstrip()
    number = typed.shown_text(times)
    return bound + {"": "", "1": " once"}.get(number, f" {number} times")


def _joined(parts: Iterable[Fragments], joint: str) -> Fragments:
    pieces: Fragments = []
    for part in parts:
        pieces += [Fragment(joint), *part] if pieces else part
    return pieces


def _name(value: "Tree | None", look: str = "key") -> Fragment:
    return Fragment(typed.shown_text(value) or "…", look)


def _condition(value: "Tree | None", nested: bool = False) -> Fragments:
    if group := group_of(value):
        join, parts = group
        several = len(parts) > 1
        inner = (_condition(part, nested or several) for part in parts)
        pieces = _joined(inner, " and " if join == "all" else " or ")
        if not pieces:
            return [Fragment("always" if join == "all" else "never")]
        return [Fragment("("), *pieces, Fragment(")")] if nested and several else pieces
    if not isinstance(value, dict):
        return [_name(value, "formula")]
    if "not" in value:
        return [Fragment("not ("), *_condition(value["not"]), Fragment(")")]
    if "condition" in value:
        return [_name(value["condition"])]
    if "key" in value and (found := operator_of(value)):
        case = [Fragment(" in any letter case")] if typed.is_true(value.get("ignoreCase")) else []
        return [_name(value["key"]), *_predicate(found[1], value[found[0]]), *case]
    return [_name(value.get("expr", value), "formula")]


def _predicate(name: str, value: Tree) -> Fragments:
    phrase, form = phrase_of(name), form_of(name)
    if form is OperandForm.FLAG:
        return [Fragment(f" {phrase}")]
    if form.joint and isinstance(value, list) and value:
        return [Fragment(f" {phrase} "), *_joined(([_operand(each)] for each in value), form.joint)]
    return [
        Fragment(f" {phrase} "),
        (_message if form is OperandForm.QUESTION else _operand)(value),
    ]


def _operand(value: Tree) -> Fragment:
    kind = kind_of(value)
    inner = find(value, (kind,)) if kind else value
    if kind in ("key", "expr"):
        return _name(inner, "key" if kind == "key" else "formula")
    return Fragment(typed.shown_value(inner) or '""', "value")


def _message(value: Tree) -> Fragment:
    return Fragment(f"“{value}”", "value") if isinstance(value, str) else _operand(value)


def _steps(value: "Tree | None") -> Fragments:
    return _joined(map(_step, typed.as_list(value)), ", then ") or [Fragment("do nothing")]


def _step(step: Tree) -> Fragments:
    verb = verb_of(step)
    value = find(step, (verb,)) if verb else None
    if verb is None or value is None:
        return [_name(step, "formula")]
    if verb == "set" and isinstance(value, dict):
        return [Fragment("set "), *_pairs(value, " to ")]
    if verb == "append" and isinstance(value, dict):
        added = ([_operand(new), Fragment(" to "), _name(key)] for key, new in value.items())
        return [Fragment("add "), *_joined(added, " and ")]
    if verb == "lookup" and isinstance(step, dict):
        return _lookup(step)
    if verb in _CALLS:
        return [Fragment(f"{_CALLS[verb]} "), _name(value), *_with(step)]
    if verb == "stop":
        return [Fragment("stop")]
    return [Fragment("fail with " if verb == "fail" else f"{verb} "), _message(value)]


def _lookup(step: dict[str, Tree]) -> Fragments:
    pieces = [Fragment("look up "), _name(step["lookup"])]
    if policy := policy_words(step.get("hit"), step.get("aggregate")):
        pieces.append(Fragment(f" ({policy})"))
    if "into" in step:
        pieces += [Fragment(" into "), _name(step["into"])]
    if isinstance(default := step.get("default"), dict) and default:
        pieces += [Fragment(", or with no match set "), *_pairs(default, " to ")]
    return pieces


def _pairs(pairs: dict[str, Tree], link: str) -> Fragments:
    parts = (
        [_name(key)]
        if link == " = " and value == {"key": key}
        else [_name(key), Fragment(link), _operand(value)]
        for key, value in pairs.items()
    )
    return _joined(parts, " and ")
