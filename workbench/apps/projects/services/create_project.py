import re
from collections.abc import Mapping

from django.db import IntegrityError, transaction

from workbench.apps.accounts import audit
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Forbidden, Invalid
from workbench.apps.accounts.rights import Right, Role
from workbench.apps.projects.access import require_paths
from workbench.apps.projects.models import Project
from workbench.apps.projects.services.edit_files import commit, keep_loaded, prepare_first
from workbench.apps.projects.services.rename_project import name_taken, require_never_used
from workbench.core.formats.examples import example_files, example_names
from workbench.core.formats.knowledge_files import is_evidence
from workbench.core.model.project import PROJECT_FILE
from workbench.core.renaming.projects import PROJECT_NAME, PROJECT_NAME_RULE

_NAME_LINE = re.compile(rb"^name:.*$", re.MULTILINE)


def create_project(
    actor: Actor, name: str, files: Mapping[str, bytes] | None = None, example: str | None = None
) -> Project:
    """Make a project from files, from an example, or empty. The actor becomes its owner."""
    if actor.scope or Right.ADMINISTER not in actor.ceiling:
        raise Forbidden("This key may not make projects. Use a key without limits.")
    if not PROJECT_NAME.fullmatch(name):
        raise Invalid(PROJECT_NAME_RULE)
    if files and example:
        raise Invalid("Start from files or from an example, not both.")
    start = files or (_example(name, example) if example else _empty(name))
    prepared = prepare_first(start, list(filter(is_evidence, start)) if example else [])
    with transaction.atomic():
        try:
            project = Project.objects.create(name=name)
        except IntegrityError:
            raise name_taken(name) from None
        require_never_used(name)
        project.members.create(user=actor.user, role=Role.OWNER)
        audit.record(actor, "project.create", name, project.pk)
        require_paths(actor, project, list(start))
        commit(actor, project, prepared)
    keep_loaded(project)
    return project


def _empty(name: str) -> dict[str, bytes]:
    return {PROJECT_FILE: b"format: 1\n%s\n" % _name_line(name)}


def _example(name: str, example: str) -> dict[str, bytes]:
    if example not in example_names():
        known = ", ".join(example_names())
        raise Invalid(f"There is no example named {example}. The examples are: {known}.")
    files = dict(example_files(example))
    # `upload` finds a project by this name, so a copy must not keep the example's.
    if name != example:
        files[PROJECT_FILE] = _NAME_LINE.sub(_name_line(name), files[PROJECT_FILE], count=1)
    return files


def _name_line(name: str) -> bytes:
    # Quoted, since `null` and `1.10` are names too. A name holds nothing that needs escaping.
    return f'name: "{name}"'.encode()
