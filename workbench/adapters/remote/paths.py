"""An `http` assistant's reply, read by the connection's `paths`."""

import re
from collections.abc import Mapping

from workbench.adapters.remote.turns import seen_but
from workbench.core.assistants.attribution import citation_name, reported_call
from workbench.core.language.codec import from_json, to_json
from workbench.core.language.faults import BadValue
from workbench.core.language.values import Value
from workbench.core.model.conversation import Blind
from workbench.core.model.effects import CannotRun
from workbench.core.model.observation import Call
from workbench.core.model.outside import RemoteTurn

_STEP = re.compile(r"[^.\[\]]+")
_INDEX = re.compile(r"-?[0-9]{1,9}")


def read_turn(answer: Value, paths: Mapping[str, str]) -> RemoteTurn:
    """A path that finds nothing is unjudged too: it may be mistyped. An empty list says none."""
    reply_path = paths.get("reply", "reply")
    said = _found(answer, reply_path)
    if said is None:
        raise CannotRun(
            f'The reply has nothing at "{reply_path}". Set paths.reply. It was: {_shown(answer)}'
        )
    told = {field: _found(answer, paths[field]) if field in paths else None for field in Blind}
    return RemoteTurn(
        "\n".join(
            each if isinstance(each, str) else _shown(each) for each in said if each is not None
        )
        or None,
        tuple(_call(each) for each in told[Blind.TOOLS] or () if each != ""),
        tuple(_name(each, "topic") for each in told[Blind.TOPICS] or () if each != ""),
        tuple(filter(None, map(citation_name, told[Blind.CITATIONS] or ()))),
        seen=seen_but(frozenset(field for field, items in told.items() if items is None)),
        activities=[answer],
    )


def _found(answer: Value, path: str) -> list[Value] | None:
    steps = _STEP.findall(path.strip().removeprefix("$").replace("[]", ".*"))
    return _walk(answer, steps)


def _walk(value: Value, steps: list[str]) -> list[Value] | None:
    if value is None:
        return None
    if not steps:
        return value if isinstance(value, list) else [value]
    step, *rest = steps
    if isinstance(value, dict):
        return _walk(value.get(step), rest)
    if not isinstance(value, list):
        return None
    if _INDEX.fullmatch(step):
        return _walk(value[int(step)], rest) if -len(value) <= int(step) < len(value) else None
    each = (_walk(item, rest if step == "*" else steps) for item in value)
    hits = [found for found in each if found is not None]
    return [item for found in hits for item in found] if hits or not value else None


def _call(item: Value) -> Call:
    if not isinstance(item, dict):
        return reported_call(_name(item, "tool"))
    told = item["function"] if isinstance(item.get("function"), dict) else item
    name, inputs = _name(told, "tool"), _first(told, "inputs", "arguments", "args", "input")
    try:
        inputs = from_json(inputs or "{}") if isinstance(inputs, str) else inputs
    except BadValue:
        raise CannotRun(f"The arguments of {name} are not valid JSON: {inputs}") from None
    error = item.get("error") or ""
    return reported_call(
        name,
        inputs,
        _first(item, "outputs", "output", "result"),
        error if isinstance(error, str) else _shown(error),
    )


def _name(item: Value, kind: str) -> str:
    """One without a name would pass every check that it was not used."""
    name = _first(item, "name", kind, f"{kind}Name", "title") if isinstance(item, dict) else item
    if not (isinstance(name, str) and name.strip()):
        raise CannotRun(f"A {kind} in the reply has no name: {_shown(item)}. Check paths.{kind}s.")
    return name.strip()


def _first(item: Mapping[str, Value], *keys: str) -> Value:
    return next((item[key] for key in keys if item.get(key) is not None), None)


def _shown(value: Value) -> str:
    return to_json(value).decode()
