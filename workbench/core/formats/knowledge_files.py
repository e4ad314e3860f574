"""An assistant's knowledge and evidence."""

import json
from dataclasses import replace as changed

from msgspec.structs import replace

from workbench.core.faults import BadValue
from workbench.core.language.codec import from_json
from workbench.core.language.spelling import misspelt
from workbench.core.model.definitions import Assistant, Evidence
from workbench.core.model.project import Files
from workbench.core.shapes.reading import Reader
from workbench.core.text import FileFault, decode

_REQUIRED = ("key", "title", "when", "expectedBehavior")


def is_evidence(path: str) -> bool:
    parts = path.split("/")
    return (
        parts[0] == "assistants" and parts[2:3] == ["evidence"] and path.lower().endswith(".json")
    )


def with_documents(assistant: Assistant, files: Files, base: Reader) -> Assistant:
    knowledge: dict[str, str] = {}
    evidence: dict[str, Evidence] = {}
    shelf = f"{assistant.folder}/knowledge/"
    for path in sorted(path for path in files if path.startswith(f"{assistant.folder}/")):
        try:
            if path.startswith(shelf) and path.lower().endswith(".md"):
                knowledge[path.removeprefix(shelf)] = decode(files[path]).replace("\r\n", "\n")
            elif is_evidence(path):
                found = _evidence(path, decode(files[path]))
                if other := evidence.get(found.key):
                    raise FileFault(
                        1, f'The key "{found.key}" is already in {other.file}. Rename one.'
                    )
                evidence[found.key] = found
        except FileFault as fault:
            changed(base, file=path).fault(fault)
    return replace(assistant, knowledge=knowledge, evidence=evidence)


def _evidence(path: str, text: str) -> Evidence:
    try:
        data = from_json(text)
    except BadValue as fault:
        said = str(fault).replace("JSON is malformed: ", "")
        raise FileFault(_line_of_fault(text), f"{said[0].upper()}{said[1:]}.") from None
    if not isinstance(data, dict):
        raise FileFault(1, f"Evidence is one JSON object with {', '.join(_REQUIRED)}.")
    for key in _REQUIRED:
        if not data.get(key):
            slip = next((name for name in data if misspelt(name, [key])), None)
            raise FileFault(
                1, f'Evidence needs "{key}". ' + (f'Rename "{slip}".' if slip else "Add it.")
            )
    return Evidence(
        str(data["key"]), str(data["title"]), data["when"], data["expectedBehavior"], path, data
    )


def _line_of_fault(text: str) -> int:
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        return error.lineno
    except (ValueError, RecursionError):
        pass
    return 1
