"""Executes one action, and observes what it did."""

import re
import shlex
from collections.abc import Mapping
from datetime import UTC, datetime
from time import perf_counter_ns
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

from msgspec.structs import replace

from workbench.core.faults import BadValue
from workbench.core.language.codec import from_json, to_json
from workbench.core.language.intake import take_context
from workbench.core.language.keys import read
from workbench.core.language.values import Context, Value, as_text, show
from workbench.core.language.wording import suggest
from workbench.core.model.channels import OF_A_RUN, Channel, Seen, not_at_all
from workbench.core.model.definitions import PLACEHOLDER, Action, Http, Tier
from workbench.core.model.effects import CannotRun
from workbench.core.model.observation import (
    Call,
    How,
    Observation,
    State,
    changing_calls,
    milliseconds_since,
)
from workbench.core.model.outside import Outside, Request
from workbench.core.model.project import ParsedProject
from workbench.core.rules.calling import input_faults, output_faults


def proposed_calls(
    project: ParsedProject, action: Action, outputs: Context, errors: list[str], warnings: list[str]
) -> list[Call]:
    """A user's own decision code says what it would do. That is recorded, and never executed."""
    assert action.proposes
    listed = read(outputs, action.proposes)
    if listed is None:
        # Otherwise a script that printed nothing would pass every check of what it must not do.
        errors.append(f"{action.name} gave no {action.proposes}. To propose nothing, give [].")
        return []
    calls: list[Call] = []
    for item in listed if isinstance(listed, list) else [listed]:
        name, inputs = (
            (item.get("name"), item.get("inputs") or {}) if isinstance(item, dict) else (item, {})
        )
        if not isinstance(name, str) or not isinstance(inputs, dict):
            errors.append(f"{show(item)} in {action.proposes} is not a name or {{name, inputs}}.")
        elif len(calls) == action.max_calls:
            errors.append(f"{action.name} proposed more calls than maxCalls ({action.max_calls}).")
            break
        else:
            known = project.actions.get(name)
            calls.append(
                Call(name, inputs, None, None, known.tier if known else None, How.PROPOSED)
            )
            if known is None:
                warnings.append(
                    f'It proposed "{name}", which is no action.{suggest(name, project.actions)}'
                )
    return calls


def build_request(http: Http, inputs: Context) -> Request:
    """Inputs reach the request as data, and can never change where it goes."""

    def filled(found: re.Match[str]) -> str:
        value = read(inputs, found[1])
        if value is None:
            raise BadValue(f"The path needs the input {found[1]}, but it is missing.")
        return quote(_text(value), safe="", errors="replace")

    path, _, query = http.path.partition("?")
    segments = []
    for segment in path.split("/"):
        segments.append(_escaped(PLACEHOLDER.sub(filled, segment)))
        # No escaping helps here: servers read these as "this folder" and "the one above".
        if segments[-1] in ("", ".", "..") and PLACEHOLDER.search(segment):
            raise BadValue(f"{segment} cannot be {show(segments[-1])}: that would change the path.")
    used = PLACEHOLDER.findall(http.path)
    rest = {key: value for key, value in inputs.items() if key not in used}
    queries = [_escaped(PLACEHOLDER.sub(filled, query))]
    if http.method == "GET":
        queries.append(urlencode(_pairs(rest), quote_via=quote, errors="replace"))
    query = "&".join(filter(None, queries))
    has_body = http.method != "GET" and (rest or http.method != "DELETE")
    target = "/".join(segments) + (f"?{query}" if query else "")
    return Request(http.connection, http.method, target, to_json(rest) if has_body else None)


def _escaped(written: str) -> str:
    return quote(written, safe="%/:@!$&'()*+,;=?")


def _text(value: Value) -> str:
    return to_json(value).decode() if isinstance(value, dict | list) else as_text(value)


def _pairs(inputs: Context) -> list[tuple[str, str]]:
    return [
        (key, _text(item))
        for key, value in inputs.items()
        for item in (value if isinstance(value, list) else [value])
        if item is not None
    ]


class _Done(NamedTuple):
    """What running an action gave. `text` holds the outputs, and is None when nothing was run."""

    text: str | None
    errors: list[str]
    details: dict[str, Any]


def execute_action(
    project: ParsedProject,
    action: Action,
    given: Mapping[str, object],
    outside: Outside | None,
    moment: datetime,
    *,
    files: Mapping[str, str],
    dry: bool,
    confined: bool = True,
) -> Observation:
    if not action.is_runnable:
        raise CannotRun(f"{action.name} is only declared. Give it a script or http to run it.")
    if outside is None:
        raise CannotRun(f"{action.name} is an action, and actions are not run from here.")
    taken: Context = {}
    try:
        taken = take_context(given, project.zone)
        inputs = dict(taken)
        errors = [f"The input {fault}." for fault in input_faults(action, inputs, project.zone)]
        request = build_request(action.http, inputs) if action.http and not errors else None
    except BadValue as fault:
        inputs, errors = taken, [str(fault)]
    if errors:
        refused = Call(action.name, inputs, None, " ".join(errors), action.tier, How.BLOCKED)
        return Observation(
            State.FAILED,
            {},
            errors=errors,
            journal=[refused],
            input=taken,
            as_of=moment,
            files=dict(files),
            seen=OF_A_RUN,
        )

    if request is None:
        done = _script(action, to_json(inputs), files, outside, dry, confined)
    elif dry:
        done = _Done(None, [], {"preview": outside.preview(request)})
    else:
        reply = outside.send(request)
        done = _Done(reply.text, _http_errors(reply.status, reply.text), {"stdout": reply.text})

    errors, warnings = done.errors, list[str]()
    outputs = _outputs(project, action, done, warnings)
    error = " ".join(errors) or None
    journal = [
        Call(action.name, inputs, outputs, error, action.tier, How.DRY_RUN if dry else How.LIVE)
    ]
    if action.proposes and done.text is not None and not errors:
        journal += proposed_calls(project, action, outputs or {}, errors, warnings)
    details: dict[str, Any] = {
        "files": dict(files),
        "changes": changing_calls(journal),
    } | done.details
    return Observation(
        State.FAILED if errors else State.COMPLETED,
        outputs or {},
        errors=errors,
        warnings=warnings,
        journal=list(journal),
        input=taken,
        as_of=moment,
        seen=OF_A_RUN | _unread(done, outputs),
        **details,
    )


def _unread(done: _Done, outputs: Context | None) -> Seen:
    if done.text is None:
        return not_at_all("a dry run gives no outputs", Channel.CONTEXT)
    if done.text and outputs is None and not done.errors:
        why = "what it printed is not one JSON object, so its outputs are unknown"
        return not_at_all(why, Channel.CONTEXT)
    return {}


def _script(
    action: Action,
    stdin: bytes,
    files: Mapping[str, str],
    outside: Outside,
    dry: bool,
    confined: bool,
) -> _Done:
    assert action.script
    command = shlex.join(action.script.command)
    preview = {"preview": f"{command}\n\nstdin: {stdin.decode()}"} if dry else {}
    if dry and not action.script.dry_run:
        return _Done(None, [], preview)
    ran = outside.run_script(action, stdin, files, dry=dry, confined=confined)
    errors = [ran.fault] if ran.fault else []
    if ran.exit_code and not ran.fault:
        last = ran.stderr.strip().rpartition("\n")[2][:300]
        errors.append(
            f"The script exited with code {ran.exit_code}" + (f": {last}" if last else ".")
        )
    changed = sorted(p for p in files.keys() | ran.files.keys() if files.get(p) != ran.files.get(p))
    if changed and action.tier is Tier.READ_ONLY:
        errors.append(f"{action.name} is read-only, but it changed {', '.join(changed[:10])}.")
    details = {
        name: getattr(ran, name) for name in ("exit_code", "stdout", "stderr", "files", "isolation")
    }
    return _Done(ran.stdout, errors, details | preview | {"changes": len(changed)})


def _http_errors(status: int, text: str) -> list[str]:
    if status >= 400:
        return [f"The server answered {status}: {' '.join(text.split())[:300] or 'with no text'}"]
    if status >= 300:
        return [
            f"The server answered {status}, a redirect. None is followed: use the final address."
        ]
    return []


def _outputs(
    project: ParsedProject, action: Action, done: _Done, warnings: list[str]
) -> Context | None:
    if done.text is None:
        return None
    try:
        document = from_json(done.text)
        outputs = take_context(document, project.zone) if isinstance(document, dict) else None
    except BadValue:
        outputs = None
    if not done.errors and action.outputs:
        if outputs is None:
            source = "stdout" if action.script else "The reply"
            warnings.append(f"{source} is not one JSON object, so there are no outputs.")
        warnings += output_faults(action, outputs if outputs is not None else {}, project.zone)
    return outputs


def try_action(
    project: ParsedProject, name: str, inputs: Mapping[str, object], outside: Outside, dry: bool
) -> Observation:
    """Run once by a person. The caller has checked what the tier asks of them. Raises CannotRun."""
    if problems := project.problems_of(name):
        raise CannotRun(f"Fix this first: {problems[0]}")
    action, start = project.actions[name], perf_counter_ns()
    confined = dry or action.tier is Tier.READ_ONLY
    observed = execute_action(
        project, action, inputs, outside, datetime.now(UTC), files={}, dry=dry, confined=confined
    )
    return replace(observed, duration_ms=milliseconds_since(start))
