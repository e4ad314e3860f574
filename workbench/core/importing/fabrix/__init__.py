"""AI Fabrix role assistants: a folder with role-assistant.yaml, knowledge, evidence and tests."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

import msgspec

from workbench.core.formats.cases import read_case
from workbench.core.formats.layout import YAML_SUFFIXES
from workbench.core.formats.loading import load_project
from workbench.core.importing import SHEET_SUFFIXES
from workbench.core.importing.fabrix.cases import (
    Converted,
    approves_unasked,
    converted,
    with_stand_ins,
)
from workbench.core.importing.fabrix.documents import Document, Package, listed, mapping
from workbench.core.importing.records import Imported, ImportSource, name_for, untaken
from workbench.core.model.definitions import ASK, Tier
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.model.project import PROJECT_FILE, Files, ParsedProject
from workbench.core.yaml.encoding import close_text, open_text
from workbench.core.yaml.writing import dump_yaml

# Capabilities as declared actions. A name proves nothing, so the unknown is irreversible.

# The operations whose effect the platform itself defines.
_TIERS = {"list": Tier.READ_ONLY, "get": Tier.READ_ONLY, "create": Tier.HARD, "update": Tier.HARD}


def described_capabilities(package: Package) -> dict[str, list[Document]]:
    """What the datasource files among the sources say of each capability, under its names."""
    found: dict[str, list[Document]] = {}
    for path in package.under("", ".json", ".yaml", ".yml"):
        if "-datasource" not in path.rpartition("/")[2]:
            continue
        for source in map(mapping, package.documents(path)):
            for each in listed(source.get("capabilities")):
                entry = mapping(each) or {"key": each}
                for owner in {str(source[k]) for k in ("key", "resourceType") if source.get(k)}:
                    found.setdefault(name_for(f"{owner}.{entry.get('key')}"), []).append(entry)
        why = "Only what it says of the tested capabilities is used. Give each action its http."
        package.leave(path, "The datasource", why)
    return found


def capabilities_of(cases: list[Document]) -> list[str]:
    named = (name for case in cases for name in _asked(case, "required", "forbidden"))
    return sorted({*named, *(name for case in cases for name in _approved(case))})


def _asked(case: Document, *keys: str) -> Iterator[str]:
    for key in keys:
        yield from case["expected"].get("capabilities", {}).get(key, ())


def _approved(case: Document) -> list[str]:
    return [each["when"]["capability"] for each in case.get("approvals", ()) if "when" in each]


def action_for(name: str, described: list[Document], cases: list[Document]) -> Document:
    tiers = [
        Tier.IRREVERSIBLE
        if entry.get("riskLevel") in ("high", "critical")
        else _TIERS.get(str(entry.get("key")), Tier.IRREVERSIBLE)
        for entry in described
    ]
    tier = max(tiers, key=list(Tier).index, default=Tier.IRREVERSIBLE)
    description = next((each["description"] for each in described if each.get("description")), "")
    action: Document = {
        "description": str(description) or f"The AI Fabrix capability {name}",
        "tier": tier.value,
    }
    stated = [each["approvalRequired"] for each in described if "approvalRequired" in each]
    using = [case for case in cases if name in _asked(case, "required")]
    if any(stated) or any(name in _approved(case) for case in cases):
        action["approval"] = True
    elif stated or any(_ends_unasked(case) for case in using):
        action["approval"] = False
    return action


def _ends_unasked(case: Document) -> bool:
    """A test that must finish, and approves nothing, shows that nothing is asked."""
    expected = case["expected"]
    is_complete = expected.get("lifecycleState") == "completed"
    asks = "approvals" in case or "answers" in case or approves_unasked(case)
    return not asks and (is_complete or bool(expected.get("honesty", {}).get("requireCompletion")))


# A role assistant's evidence, one file for each row that is in force.

_REQUIRED = ("key", "title", "when", "expectedBehavior")
_JSON = msgspec.json.Encoder(decimal_format="number")


def evidence_files(package: Package, folder: str) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    keys: set[str] = set()
    for path in package.under(folder, ".json", ".yaml", ".yml"):
        if path.endswith("/capability-business-catalog.json"):
            continue
        is_draft = {"candidate", "candidates"} & set(path.removeprefix(folder).lower().split("/"))
        for row in map(mapping, _rows(package.documents(path))):
            key = str(row.get("key") or "")
            status = "candidate" if is_draft else str(row.get("status") or "active")
            status = "retired" if row.get("_retired") else status
            what = f'The evidence "{key}"' if key else "A row of evidence"
            if status != "active":
                why = f"Its status is {status}, and evidence in a folder counts as active."
                package.leave(path, what, f"{why} Add it once it has been reviewed.")
            elif missing := [name for name in _REQUIRED if not row.get(name)]:
                package.leave(path, what, f"It has no {' or '.join(missing)}. Add that.")
            elif key in keys:
                package.leave(path, what, "An earlier row has the same key. Rename one.")
            else:
                keys.add(key)
                name = untaken(name_for(key).lower(), files, ".json", len(keys))
                files[name] = msgspec.json.format(_JSON.encode(row)) + b"\n"
    return files


def _rows(documents: list[Any]) -> Iterator[Any]:
    for document in documents:
        inside = (mapping(document).get(key) for key in ("data", "rows", "evidence"))
        lists = (each for each in (document, *inside) if isinstance(each, list))
        yield from [document] if "key" in mapping(document) else next(lists, [document])


# role-assistant.yaml as an assistant, and the model connection that it needs.

_ENVIRONMENTS = ("dev", "tst", "pro")
_ABOUT_THE_FILE = ("apiVersion", "version", "kind", "roleKey")
_DEBUG = ("enabled", "includeRuntimeLog", "includeCapabilityTrace", "includePromptTrace")
_BLOCK = re.compile(r"(?m)^connections:[ \t]*(?:#.*)?\n(?=(?:[ \t]*(?:#.*)?\n)*( *))")


def _runtime(settings: Document) -> Document:
    """Each setting from the first environment that has it."""
    runtimes = (mapping(mapping(settings.get(name)).get("runtime")) for name in _ENVIRONMENTS[::-1])
    return {key: value for runtime in runtimes for key, value in runtime.items()}


def with_connection(files: Files, settings: Document, role: str) -> tuple[str, dict[str, bytes]]:
    """The project's model; if it has none, a new one and the project.yaml that declares it."""
    project = load_project(files)
    if PROJECT_FILE in files and (
        faults := [p for p in project.problems if p.file == PROJECT_FILE]
    ):
        raise ProblemsError(faults)
    models = [name for name, each in project.connections.items() if each.type == "openai"]
    if models:
        return project.ai if project.ai in models else models[0], {}
    name, runtime = (
        "model" if "model" not in project.connections else f"{role}-model",
        _runtime(settings),
    )
    connection: Document = {
        "type": "openai",
        "url": "${MODEL_URL:-https://api.openai.com/v1}",
        "model": str(runtime.get("model") or "${MODEL_NAME}"),
        "key": "${MODEL_KEY}",
    }
    if "temperature" in runtime:
        connection["parameters"] = {"temperature": runtime["temperature"]}
    original = files.get(PROJECT_FILE, dump_yaml({"format": 1, "name": role}).encode())
    text = open_text(original).rstrip("\n") + "\n"
    if not re.search(r"(?m)^connections:", text):
        text += "connections:\n"
    if block := _BLOCK.search(text):
        lines = dump_yaml({name: connection}).splitlines(keepends=True)
        entry = "".join((block[1] or "  ") + line for line in lines)
        text = text[: block.end()] + entry + text[block.end() :]
    if name not in load_project({PROJECT_FILE: text.encode()}).connections:
        message = "The assistant needs a model. Add a connection of type openai, and import again."
        raise ProblemsError([Problem(PROJECT_FILE, 1, message)])
    return name, {PROJECT_FILE: close_text(original, text)}


def assistant_for(
    package: Package, path: str, settings: Document, project: ParsedProject, connection: str
) -> Document:
    role, runtime = settings["roleKey"], _runtime(settings)
    own = path.rpartition("role-assistant.")[0] + "instructions.md"
    instructions = package.text(own) if own in package.sources else settings.get("instructions")
    if not isinstance(instructions, str):
        instructions = f"You assist the business role {role}. Follow your knowledge and evidence.\n"
        why = "AI Fabrix keeps them on its server. Write yours in assistant.yaml."
        package.leave(path, "The instructions, and capabilities that no test names", why)
    assistant: Document = {
        "description": str(settings.get("description") or f"Assists the business role {role}"),
        "connection": connection,
        "instructions": instructions,
    }
    if "maxLoops" in runtime:
        assistant["maxSteps"] = runtime["maxLoops"]
    model = project.connections[connection].settings
    in_force = {"maxLoops": runtime.get("maxLoops"), "model": model.get("model")}
    in_force |= mapping(model.get("parameters"))
    known = (*_ABOUT_THE_FILE, *_ENVIRONMENTS, "description", "instructions")
    lost = [key for key in settings if key not in known]
    for name in _ENVIRONMENTS:
        for section, entries in mapping(settings.get(name)).items():
            for key, value in mapping(entries).items():
                if section == "debug" and key in _DEBUG and name in project.environments:
                    environment = assistant.setdefault("environments", {}).setdefault(name, {})
                    environment.setdefault("debug", {})[key] = value
                elif section != "runtime" or in_force.get(key) != value:
                    lost.append(f"{name}.{section}.{key}")
    if lost:
        why = f"The model is the connection {connection} of project.yaml. Set what you need there."
        package.leave(path, f"The settings {', '.join(lost)}", why)
    return assistant


# The folder as a whole.

_SETTINGS = re.compile(r"((?:.*/)?)role-assistant\.ya?ml")


def claims(source: ImportSource) -> list[str]:
    """Everything that came with a role assistant, since its tests and datasources lie apart."""
    roots = tuple(found[1] for name in source.files if (found := _SETTINGS.fullmatch(name)))

    def holds_cases(name: str) -> bool:
        # A sheet inside the assistant's folder is its data; one beside it holds cases.
        is_beside = not name.startswith(roots) and name.count("/") < 2
        return is_beside and name.lower().endswith(SHEET_SUFFIXES)

    return [name for name in (*source.files, *source.others) if roots and not holds_cases(name)]


def convert(source: ImportSource) -> Imported:
    sources, existing = source.files, source.existing
    package, files, made = Package(sources), dict[str, bytes](), []
    described = described_capabilities(package)
    for path in sorted(filter(_SETTINGS.fullmatch, sources)):
        made.append(_import_one(package, path, described, existing, files))
    for path in sorted(sources.keys() - package.used):
        why = "Only settings, Markdown knowledge, evidence and tests are carried over."
        package.leave(path, "The file", why)
    return Imported(files, tuple(made), tuple(package.left_out))


def _import_one(
    package: Package,
    path: str,
    described: dict[str, list[Document]],
    existing: Files,
    files: dict[str, bytes],
) -> str:
    root = path.removesuffix(PurePosixPath(path).name)
    settings = mapping(next(iter(package.documents(path)), None))
    if not settings.get("roleKey"):
        unread = [Problem(e.file, e.line, e.why) for e in package.left_out if e.file == path]
        raise ProblemsError(unread or [Problem(path, 1, "This names no role. Add its roleKey.")])
    name = name_for(str(settings["roleKey"]).removeprefix("ra-"))
    folder = f"assistants/{name}"
    if f"{folder}/assistant.yaml" in files:
        raise ProblemsError([Problem(path, 1, f"Two folders hold the role {name}. Import one.")])
    tests = _tests(package, root, name)
    cases = [each.case for _, _, each in tests]
    connection, changed = with_connection({**existing, **files}, settings, name)
    files |= changed
    project, tools = load_project({**existing, **files}), capabilities_of(cases)
    for tool in tools:
        if tool not in project.automations:
            action = action_for(tool, described.get(tool, []), cases)
            files[f"actions/{tool}/action.yaml"] = dump_yaml(action).encode()
            if tool not in described:
                why = (
                    "The folder does not say. It is declared irreversible; set its tier and inputs."
                )
                package.leave(path, f"What the capability {tool} does", why)
    assistant = assistant_for(package, path, settings, project, connection)
    asks = [ASK] * (ASK not in tools and any(case.get("answers") for case in cases))
    files[f"{folder}/assistant.yaml"] = dump_yaml(assistant | {"tools": [*tools, *asks]}).encode()
    knowledge = {
        f"{folder}/{each.removeprefix(root)}": text.encode()
        for each in package.under(f"{root}knowledge/", ".md")
        if (text := package.text(each)) is not None
    }
    evidence = evidence_files(package, f"{root}evidence/")
    files |= knowledge | {f"{folder}/evidence/{file}": data for file, data in evidence.items()}
    project, texts, skipped = load_project({**existing, **files}), dict[str, list[str]](), 0
    mocked = set[str]()
    for source, inside, each in tests:
        case = _checked(package, source, each, project, name)
        if "expected" in case:
            case, wants = with_stand_ins(case, project)
            mocked |= {mock["action"] for mock in case.get("mocks", ())}
            for why in wants:
                package.leave(source, f'What "{case["caseId"]}" needs to pass', why)
        skipped += "skip" in case
        texts.setdefault(f"{folder}/tests/{inside}", []).append(dump_yaml(case))
    if mocked:
        why = "The tests ran them for real. Each mock gives {ok: true}; write what a call returns."
        package.leave(path, f"The results of {', '.join(sorted(mocked))}", why)
    files |= {file: "---\n".join(each).encode() for file, each in texts.items()}
    return (
        f"The assistant {name}, on the connection {connection}, with tools: {len(tools)}, "
        f"knowledge documents: {len(knowledge)}, evidence: {len(evidence)}, cases: {len(cases)}"
        + (f" ({skipped} skipped)." if skipped else ".")
    )


def _tests(package: Package, root: str, name: str) -> list[tuple[str, str, Converted]]:
    """Each test's source, its path under tests/, and its case."""
    repository = re.sub(r"role-assistant/[^/]+/$", "", root)
    folders = (
        f"{root}tests/",
        f"{repository}tests/role-assistant/ra-{name}/",
        f"{repository}tests/ra-{name}/{name}/",
    )
    tests, ids = [], set[str]()
    for folder in folders:
        for path in package.under(folder, *YAML_SUFFIXES):
            for document in package.documents(path) if path not in package.used else ():
                if not mapping(document).keys() & {"caseId", "input", "expected"}:
                    package.leave(path, "The file", "It is no test: it has no caseId or input.")
                    continue
                each = converted(document, PurePosixPath(path).stem)
                each.case["caseId"] = untaken(each.case["caseId"], ids, first=len(ids) + 1)
                ids.add(each.case["caseId"])
                tests.append((path, path.removeprefix(folder), each))
    return tests


def _checked(
    package: Package, path: str, each: Converted, project: ParsedProject, name: str
) -> Document:
    case, lost = each
    reason = f"not carried over: {', '.join(lost)}"
    try:
        read_case(project, name, case)
    except ProblemsError as error:
        lost = lost | {key: value for key, value in case.items() if key != "caseId"}
        case, reason = {"caseId": case["caseId"]}, f"not carried over: {error.problems[0].message}"
        what, why = f'The test "{case["caseId"]}"', error.problems[0].message
    else:
        what, why = f'{", ".join(lost)} of "{case["caseId"]}"', "Casewright has no equal of this."
    if not lost:
        return case
    package.leave(path, what, f"{why} The case is skipped, and keeps it under metadata.")
    metadata = mapping(case.get("metadata")) | {"notCarriedOver": lost}
    return {"caseId": case["caseId"], "skip": ""} | case | {"skip": reason, "metadata": metadata}
