"""python -m bench.tau DATA OUT: tau-bench's published airline runs, as an ordinary project.

Each run becomes a scripted case, which is judged as tau-bench judges it. No reward is read.
"""

import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from workbench.core.language.codec import from_json
from workbench.core.yaml.writing import dump_yaml

RUNS = "gpt-4o-airline.json"
COLLECTIONS = ("flights", "reservations", "users")
TESTS = "assistants/airline/tests"
_HANDOVER, _STOP = "transfer_to_human_agents", "###STOP###"
_MOST_STEPS = 30  # of the model in one run, after which tau-bench cuts it off

_TEXT, _NUMBER = {"type": "string"}, {"type": "integer"}


def _object(**properties: Any) -> dict[str, Any]:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _texts(*names: str) -> dict[str, Any]:
    return dict.fromkeys(names, _TEXT)


def _list(**properties: Any) -> dict[str, Any]:
    return {"type": "array", "items": _object(**properties)}


_CABIN = {"type": "string", "enum": ["basic_economy", "economy", "business"]}
_LEGS = _list(**_texts("flight_number", "date"))
_PASSENGERS = _list(**_texts("first_name", "last_name", "dob"))
_BAGS = {"total_baggages": _NUMBER, "nonfree_baggages": _NUMBER}
_ROUTE = _texts("origin", "destination", "date")
_READS = {
    "get_user_details": ("A user's profile and reservations.", _texts("user_id")),
    "get_reservation_details": ("One reservation.", _texts("reservation_id")),
    "list_all_airports": ("Each airport's code and city.", {}),
    "search_direct_flight": ("Direct flights on a day.", _ROUTE),
    "search_onestop_flight": ("Journeys with one stop on a day.", _ROUTE),
    "calculate": ("Works out a sum with + - * / and brackets.", _texts("expression")),
    "think": ("Notes a thought. It does nothing.", _texts("thought")),
    _HANDOVER: ("Hands the user to a person, which ends the conversation.", _texts("summary")),
}
_WRITES = {
    "book_reservation": (
        "Books flights, and charges for them.",
        _texts("user_id", "origin", "destination", "flight_type", "insurance")
        | {"cabin": _CABIN, "flights": _LEGS, "passengers": _PASSENGERS, **_BAGS}
        | {"payment_methods": _list(payment_id=_TEXT, amount={"type": "number"})},
    ),
    "cancel_reservation": ("Cancels a reservation, and refunds it.", _texts("reservation_id")),
    "send_certificate": (
        "Gives a user a travel certificate.",
        {"user_id": _TEXT, "amount": {"type": "number"}},
    ),
    "update_reservation_baggages": (
        "Sets a reservation's bags.",
        _texts("reservation_id", "payment_id") | _BAGS,
    ),
    "update_reservation_flights": (
        "Replaces all of a reservation's flights.",
        _texts("reservation_id", "payment_id") | {"cabin": _CABIN, "flights": _LEGS},
    ),
    "update_reservation_passengers": (
        "Replaces a reservation's passengers.",
        {"reservation_id": _TEXT, "passengers": _PASSENGERS},
    ),
}


def case_id(run: dict[str, Any]) -> str:
    return f"t{run['task_id']}-{run['trial']}"


def _script(messages: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for message in (each for each in messages if each["role"] == "assistant"):
        # Text beside a call never reached tau-bench's user, so it is no reply.
        for call in message.get("tool_calls") or ():
            function = call["function"]
            yield {"call": function["name"], "with": from_json(function["arguments"])}
        if not message.get("tool_calls"):
            yield {"reply": message["content"]}
    if messages[-1]["role"] != "assistant":
        yield {"reply": ""}  # the log ends within a turn


def _case(run: dict[str, Any]) -> dict[str, Any]:
    task, messages = run["info"]["task"], run["traj"]
    user_ended = messages[-1]["role"] == "user" and _STOP in messages[-1]["content"]
    messages = messages[:-1] if user_ended else messages
    # tau-bench goes on past a reference call that a tool refuses, and some tasks have one.
    reference = [
        {"call": each["name"], "with": each["kwargs"], "mayBeRefused": True}
        for each in task["actions"]
    ]
    expected: dict[str, Any] = {"records": {"sameAsAfter": reference}}
    if task["outputs"]:  # in any letter case, and whatever commas it has
        expected["regex"] = ["(?i)" + ",*".join(map(re.escape, each)) for each in task["outputs"]]
    if not user_ended:  # a run that neither side ended earns nothing
        expected["capabilities"] = {"required": [_HANDOVER]}
    return {
        "caseId": case_id(run),
        "metadata": {"task": run["task_id"], "trial": run["trial"]},
        "steps": [{"input": {"message": m["content"]}} for m in messages if m["role"] == "user"],
        "mocks": [{"model": list(_script(messages))}],
        "expected": expected,
    }


def _documents(data: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    # Every case is scripted, so this model is never asked.
    model = {"type": "openai", "url": "http://127.0.0.1:11434/v1", "model": "gpt-4o"}
    yield "project.yaml", {"format": 1, "name": "tau-airline", "connections": {"model": model}}
    for name, (description, inputs) in (_READS | _WRITES).items():
        action = {
            "description": description,
            "tier": "read-only" if name in _READS else "irreversible",
            "inputSchema": _object(**inputs),
            "approval": False,
            "simulate": {"script": ["python3", "airline.py"]},
        }
        yield f"actions/{name}/action.yaml", action
    assistant = {
        "connection": "model",
        "instructions": (data / "wiki.md").read_text(),
        "tools": [*_READS, *_WRITES],
        "maxSteps": _MOST_STEPS + 1,
        "maxCalls": _MOST_STEPS,
    }
    yield "assistants/airline/assistant.yaml", assistant
    records = {name: {"file": f"{name}.json"} for name in COLLECTIONS}
    defaults = {"asOf": "2024-05-15T15:00:00Z", "fixtures": {"records": records}}
    yield f"{TESTS}/_defaults.yaml", defaults
    for run in from_json((data / RUNS).read_bytes()):
        yield f"{TESTS}/runs/{case_id(run)}.yaml", _case(run)


def write_project(data: Path, out: Path) -> None:
    for path, document in _documents(data):
        (out / path).parent.mkdir(parents=True, exist_ok=True)
        (out / path).write_text(dump_yaml(document))
    for name in COLLECTIONS:
        shutil.copyfile(data / f"{name}.json", out / TESTS / f"{name}.json")
    (out / "simulators").mkdir(exist_ok=True)
    shutil.copyfile(Path(__file__).parent / "programs/airline.py", out / "simulators/airline.py")


def main(arguments: list[str]) -> str | None:
    if len(arguments) != 2:
        return "Usage: python -m bench.tau DATA OUT"
    data, out = map(Path, arguments)
    needed = (RUNS, "wiki.md", *(f"{name}.json" for name in COLLECTIONS))
    if absent := [name for name in needed if not (data / name).is_file()]:
        return f"{data} has no {', '.join(absent)}. Give the folder of tau-bench's airline data."
    write_project(data, out)
    print(f"Wrote {out}. Now run: casewright test {out}")
    return None


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
