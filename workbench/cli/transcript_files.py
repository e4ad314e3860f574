"""What the transcript commands write. Both only add to a file."""

import os
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from workbench.cli.target import Target, refuse
from workbench.core.assistants.transcripts import SuggestedCase, cases_yaml
from workbench.core.assistants.transcripts.records import fingerprint
from workbench.core.formats.cases import read_cases
from workbench.core.formats.writing import appended
from workbench.core.language.codec import BadValue, from_json, to_json
from workbench.core.language.wording import suggest
from workbench.core.model.definitions import Assistant
from workbench.core.model.effects import CannotRun
from workbench.core.model.problems import Problem, ProblemsError

SUITE = "from-transcripts"


class Added(NamedTuple):
    file: Path
    case_ids: list[str]


class Pulled(NamedTuple):
    rows: int
    added: int


def add_cases(target: Target, cases: Sequence[SuggestedCase]) -> Added:
    """A case that the assistant already has, in any suite, stays as it has been edited."""
    project = target.project
    assistants = {n: each for n, each in project.automations.items() if isinstance(each, Assistant)}
    name = target.automation or (next(iter(assistants)) if len(assistants) == 1 else "")
    if name not in assistants:
        folders = ", ".join(each.folder for each in assistants.values())
        refuse(f"--into takes an assistant's folder: {folders or 'there is none yet'}.")
    taken = {case.case_id for case in read_cases(project, target.files, name, [])}
    new = [case for case in cases if case.case_id not in taken]
    path = f"{assistants[name].folder}/tests/{SUITE}.yaml"
    file = Path(os.path.relpath(target.root / path))
    if new:
        data = appended(target.read(path), cases_yaml(new))
        problems: list[Problem] = []
        list(read_cases(project, target.files | {path: data}, name, problems))
        if problems:
            raise ProblemsError(problems)
        target.write(path, data)
    return Added(file, [case.case_id for case in new])


def pull_rows(
    target: Target, environment: str, connection: str | None, since: datetime | None, out: Path
) -> Pulled:
    """Each row is written as it comes, so a pull that breaks off keeps what it had."""
    name = _connection(target, environment, connection)
    known, rows, added = _rows_in(out), 0, 0
    is_open_ended = bool(known) and not _ends_line(out)
    try:
        with out.open("ab") as file:
            for row in target.world(environment).pull_transcripts(name, since):
                rows += 1
                if (key := _identity(row)) not in known:
                    file.write(b"\n" * (is_open_ended and not added) + to_json(row) + b"\n")
                    known.add(key)
                    added += 1
    except CannotRun as failure:
        refuse(
            f"{failure} The {added:,} added before that are in {out}." if added else f"{failure}"
        )
    return Pulled(rows, added)


def _connection(target: Target, environment: str, name: str | None) -> str:
    project = target.project
    every = {**project.connections, **project.environments[environment].connections}
    names = [each for each, connection in every.items() if connection.type == "dataverse"]
    if not names:
        refuse("This project has no connection of type dataverse. Add one to project.yaml.")
    if name is None and len(names) > 1:
        refuse(f"Say which connection to pull from, with --connection: {', '.join(names)}.")
    if name is not None and name not in names:
        refuse(f'There is no dataverse connection "{name}".{suggest(name, names)}')
    return name or names[0]


def _identity(row: dict[str, object]) -> str:
    return fingerprint(row.get("conversationtranscriptid"), row.get("name"), row.get("content"))


def _ends_line(file: Path) -> bool:
    with file.open("rb") as stream:
        stream.seek(-1, os.SEEK_END)
        return stream.read() == b"\n"


def _rows_in(file: Path) -> set[str]:
    known: set[str] = set()
    if not file.is_file():
        return known
    with file.open("rb") as lines:
        for number, line in enumerate(lines, 1):
            try:
                row = from_json(line.strip() or b"{}")
            except BadValue:
                row = None
            if not isinstance(row, dict):
                message = "This is not a pulled row. Remove the line, or give --out another file."
                raise ProblemsError([Problem(str(file), number, message)])
            known.add(_identity(row))
    return known
