"""What an agent said in one turn of the A2A protocol, version 0.3 or 1, streamed or not."""

from collections.abc import Iterator, Sequence
from typing import Any

from workbench.core.language.codec import to_json
from workbench.core.language.values import Context, Value
from workbench.core.model.effects import CannotRun

# Version 1 wraps a result in the first name, and 0.3 gives it the second as its `kind`.
_KINDS = {
    "task": "task",
    "message": "message",
    "statusUpdate": "status-update",
    "artifactUpdate": "artifact-update",
}
_WAITING = ("input-required", "auth-required")
_ANSWERED = ("completed", "rejected", *_WAITING)


def summary(events: Sequence[Value], heard: dict[str, str]) -> Context | None:
    """`reply`, `contextId`, `taskId` while the task waits, and `files`. None if it is not A2A.

    A task repeats what it made in earlier turns. `heard` has that by id, and is brought up to date.
    """
    results = [found for each in events for found in _results(each)]
    if not results:
        return None
    try:
        return _summary(results, heard)
    except (KeyError, TypeError, AttributeError):
        raise CannotRun(f"The reply is not valid A2A: {to_json(events).decode()}") from None


def _results(event: Any) -> Iterator[tuple[str, Any]]:
    result = event.get("result", event) if isinstance(event, dict) else None
    if not isinstance(result, dict):
        return
    for wrapper, kind in _KINDS.items():
        inner = result if result.get("kind") == kind else result.get(wrapper)
        marks = {"messageId", "parts"} if kind == "message" else {"contextId"}
        if isinstance(inner, dict) and marks <= inner.keys():
            yield kind, inner


def _summary(results: list[tuple[str, Any]], heard: dict[str, str]) -> Context:
    made: dict[str, list[Any]] = {}
    progress: dict[str, list[Any]] = {}
    status: Any = None
    context = task = ""
    for kind, result in results:
        context = result.get("contextId") or context
        task = result.get("id" if kind == "task" else "taskId") or task
        if kind == "message":
            made[result["messageId"]] = _said(result)
        elif kind == "artifact-update":
            key, parts = result["artifact"]["artifactId"], result["artifact"].get("parts", [])
            if result.get("append"):
                made.setdefault(key, [{"text": heard.get(key, "")}]).extend(parts)
            else:
                made[key] = list(parts)
                heard.pop(key, None)
        else:
            status = result["status"]
            made |= {e["artifactId"]: list(e.get("parts", ())) for e in result.get("artifacts", ())}
            if message := status.get("message"):
                progress[message["messageId"]] = _said(message)
    state = _state(status, has_task=any(kind != "message" for kind, _ in results))
    if status and (message := status.get("message")):
        made[message["messageId"]] = _said(message)
    made = made or progress
    texts = {key: "".join(map(_text, parts)) for key, parts in made.items()}
    new = (text.removeprefix(heard.get(key, "")) for key, text in texts.items())
    told: Context = {"reply": "\n".join(filter(None, new)), "contextId": context}
    heard |= texts
    if state not in _WAITING:  # a task that is over takes no more messages
        heard.clear()
        task = ""
    files = sum(not part.keys() & {"text", "data"} for parts in made.values() for part in parts)
    return told | {"taskId": task, "files": files}


def _state(status: Any, has_task: bool) -> str:
    state = str(status["state"] if status else "").removeprefix("TASK_STATE_")
    state = state.lower().replace("_", "-")
    if has_task and state not in _ANSWERED:
        why = "".join(map(_text, ((status or {}).get("message") or {}).get("parts", ())))
        now = state or "without a status"
        raise CannotRun(f"The agent's task is {now}, so its reply is not whole. {why}")
    return state


def _said(message: Any) -> list[Any]:
    is_echo = message.get("role") in ("user", "ROLE_USER")
    return [] if is_echo else list(message["parts"])


def _text(part: Any) -> str:
    if (part.get("metadata") or {}).get("adk_thought"):
        return ""
    return to_json(part["data"]).decode() if "data" in part else part.get("text", "")
