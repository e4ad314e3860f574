from collections.abc import Callable, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.changes import Changes
from workbench.apps.projects.models import Automation
from workbench.apps.projects.services.edit_files import edit_files
from workbench.apps.projects.snapshots import Snapshot, newest_snapshot
from workbench.apps.runs.runnable import require_sound
from workbench.core.formats.adding_cases import add_case
from workbench.core.formats.cases import read_case, read_cases
from workbench.core.formats.documents import case_document
from workbench.core.formats.layout import is_defaults, test_files
from workbench.core.importing.records import untaken
from workbench.core.model.cases import Case
from workbench.core.model.definitions import Kind
from workbench.core.yaml.writing import dump_yaml


def add_documents(
    actor: Actor,
    automation: Automation,
    documents: Sequence[Mapping[str, Any]],
    suite: str,
    also: Callable[[list[str]], None] = lambda ids: None,
) -> list[str]:
    """Add whole cases in one save, and give their ids. `also` gets them in its transaction.

    One that the suite already has is not added again, and an id that is taken gets a number.
    """
    project, name = automation.project, automation.name
    require(actor, project, Right.EDIT, automation)
    path, ids = f"{automation.folder}/tests/{suite}.yaml", list[str]()

    def append(draft: Snapshot) -> Changes:
        require_sound(draft, automation)
        existing = list(read_cases(draft.definitions, draft.files, name, []))
        taken = {case.case_id for case in existing}
        known = {_essence(case): case.case_id for case in existing if case.file == path}
        paths = test_files(draft.files, automation.folder)
        files = {p: draft.files[p] for p in paths if p == path or is_defaults(p)}
        ids.clear()
        for document in documents:
            case = read_case(draft.definitions, name, document)
            if (essence := _essence(case)) not in known:
                known[essence] = case_id = untaken(str(document.get("caseId", suite)), taken)
                taken.add(case_id)
                named = replace(case, case_id=case_id)
                files[path] = add_case(draft.definitions, files, named, suite)[1]
            ids.append(known[essence])
        return {path: files[path]} if path in files else {}

    # They may be made from an AI's cases, and all but a rule set's can be run for real.
    inside = f"{automation.folder}/" + ("tests/" if automation.kind == Kind.RULESET else "")
    sources = [each for each in newest_snapshot(project).files if each.startswith(inside)]
    edit_files(actor, project, append, sources, lambda: also(ids))
    return ids


def _essence(case: Case) -> str:
    return dump_yaml(case_document(replace(case, case_id="")))
