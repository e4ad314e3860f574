"""Adds a case to the end of a suite's file."""

from workbench.core.faults import BadValue
from workbench.core.formats.cases import read_cases
from workbench.core.formats.documents import case_document
from workbench.core.formats.layout import is_defaults, test_files
from workbench.core.formats.project_shapes import NAME_PATTERN, NAME_RULE
from workbench.core.model.cases import Case
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.model.project import Files, ParsedProject
from workbench.core.text import decode, decoded
from workbench.core.yaml.writing import dump_yaml


def add_case(
    project: ParsedProject, files: Files, case: Case, suite: str = "saved"
) -> tuple[str, bytes]:
    """The suite's file with the case at its end. Nothing that was there is rewritten."""
    folder = project.automations[case.automation].folder
    path = f"{folder}/tests/{suite}.yaml"
    if not NAME_PATTERN.fullmatch(suite) or is_defaults(path):
        raise ProblemsError(
            [Problem("", 0, f'"{suite}" cannot be a suite: its name is {NAME_RULE}.')]
        )
    for other in read_cases(project, files, case.automation, []):
        if other.case_id == case.case_id:
            message = f'The caseId "{case.case_id}" is taken. Choose another.'
            raise ProblemsError([Problem(other.file, other.line, message)])
    document = case_document(case)
    if any(is_defaults(p) and p.count("/") == path.count("/") for p in test_files(files, folder)):
        document = {"caseId": case.case_id, "useDefaults": False} | document
    problems: list[Problem] = []
    try:
        data = appended(files.get(path, b""), dump_yaml(document))
    except BadValue as fault:
        raise ProblemsError([Problem(path, 1, str(fault))]) from None
    if all(
        each.case_id != case.case_id
        for each in read_cases(project, {path: data}, case.automation, problems)
    ):
        raise ProblemsError(problems)
    return path, data


def appended(data: bytes, document: str) -> bytes:
    before = decode(data)
    if before.strip():
        document = "\n" * (not before.endswith(("\n", "\r"))) + "---\n" + document
    if "\r\n" in before:
        document = document.replace("\n", "\r\n")
    return decoded(data).encode(before + document)
