"""An `http` assistant's reply, read by the connection's `paths`."""

import re
from collections.abc import Mapping

from workbench.adapters.remote.turns import run_error
from workbench.core.assistants.attribution import TOOLS, citation_name, error_code_in, unfinished
from workbench.core.assistants.steps import reported_call
from workbench.core.language.codec import from_json, to_json
from workbench.core.language.faults import BadValue
from workbench.core.language.values import Value
from workbench.core.model.channels import Channel, in_full, least, untold
from workbench.core.model.effects import CannotRun
from workbench.core.model.observation import Call
from workbench.core.model.outside import RemoteTurn

_STEP = re.compile(r"[^.\[\]]+")
_INDEX = re.compile(r"-?[0-9]{1,9}")
_CHANNELS = {"tools": TOOLS, "topics": (Channel.TOPICS,), "citations": (Channel.CITATIONS,)}
_RESULTS = ("outputs", "output", "result")


def read_turn(answer: Value, paths: Mapping[str, str]) -> RemoteTurn:
    """A path that finds nothing tells nothing: it may be mistyped. An empty list says none."""
    reply_path = paths.get("reply", "reply")
    said = _found(answer, reply_path)
    if said is None:
        raise CannotRun(
            f'The reply has nothing at "{reply_path}". Set paths.reply. It was: {_shown(answer)}'
        )
    told = {field: _found(answer, paths[field]) if field in paths else None for field in _CHANNELS}
    texts = (each if isinstance(each, str) else _shown(each) for each in said if each is not None)
    reply = "\n".join(texts)
    calls = tuple(_call(each) for each in told["tools"] or () if each != "")
    if not (reply.strip() or calls):
        raise CannotRun("The assistant ended its turn with neither a reply nor a call.")
    accounts = (
        untold(*channels) if told[field] is None else in_full(*channels)
        for field, channels in _CHANNELS.items()
    )
    code = error_code_in(reply)
    return RemoteTurn(
        reply or None,
        calls,
        tuple(_name(each, "topic") for each in told["topics"] or () if each != ""),
        tuple(filter(None, map(citation_name, told["citations"] or ()))),
        seen=least(in_full(Channel.REPLY), *accounts, unfinished(calls)),
        activities=[answer],
        errors=(run_error(f"Error code: {code}"),) if code else (),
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
    error = item.get("error") or ("The tool reported an error." if item.get("isError") else "")
    result = _first(item, *_RESULTS)
    return reported_call(name, inputs, result, error if isinstance(error, str) else _shown(error))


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
