"""AI Fabrix role assistants: a folder with role-assistant.yaml, knowledge, evidence and tests."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath

from workbench.core.formats.cases import read_case
from workbench.core.formats.layout import YAML_SUFFIXES
from workbench.core.formats.loading import load_project
from workbench.core.formats.writing import dump_yaml
from workbench.core.importing.fabrix_actions import (
    action_for,
    capabilities_of,
    described_capabilities,
)
from workbench.core.importing.fabrix_cases import Converted, converted
from workbench.core.importing.fabrix_documents import Document, Package, mapping, name_for
from workbench.core.importing.fabrix_evidence import evidence_files
from workbench.core.importing.fabrix_settings import assistant_for, with_connection
from workbench.core.importing.fabrix_stand_ins import with_stand_ins
from workbench.core.importing.naming import untaken
from workbench.core.importing.records import Imported
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.model.project import Files, Project

_SETTINGS = re.compile(r"((?:.*/)?)role-assistant\.ya?ml")


def is_fabrix(sources: Mapping[str, bytes]) -> bool:
    return any(map(_SETTINGS.fullmatch, sources))


def import_fabrix(sources: Mapping[str, bytes], existing: Files) -> Imported:
    if not is_fabrix(sources):
        message = "There is no role-assistant.yaml here. Import the role assistant's whole folder."
        raise ProblemsError([Problem(min(sources, default=""), 1, message)])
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
    files[f"{folder}/assistant.yaml"] = dump_yaml(assistant | {"tools": tools}).encode()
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


def _checked(package: Package, path: str, each: Converted, project: Project, name: str) -> Document:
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
