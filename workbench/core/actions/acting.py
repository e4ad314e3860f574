"""Executes one action, and observes what it did."""

import shlex
from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from workbench.core.actions.proposals import proposed_calls
from workbench.core.actions.requests import build_request
from workbench.core.language.codec import from_json, to_json
from workbench.core.language.faults import BadValue
from workbench.core.language.intake import take_context
from workbench.core.language.values import Context
from workbench.core.model.channels import OF_A_RUN, Channel, Seen, not_at_all
from workbench.core.model.definitions import Action, Tier
from workbench.core.model.effects import CannotRun
from workbench.core.model.fields import conform
from workbench.core.model.observation import Call, How, Observation, State, changing_calls
from workbench.core.model.outside import Outside
from workbench.core.model.project import Project
from workbench.core.rules.calling import output_faults


class _Done(NamedTuple):
    """`text` holds the outputs, and is None when nothing was run."""

    text: str | None
    errors: list[str]
    details: dict[str, Any]


def execute_action(
    project: Project,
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
        errors = [f"The input {fault}." for fault in conform(inputs, action.inputs, project.zone)]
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


def _outputs(project: Project, action: Action, done: _Done, warnings: list[str]) -> Context | None:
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
