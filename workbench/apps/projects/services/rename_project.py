from django.db import IntegrityError, transaction

from workbench.apps.accounts import audit
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict, Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import require
from workbench.apps.projects.models import FormerName, Project
from workbench.apps.projects.services.edit_files import edit_files
from workbench.core.renaming.projects import PROJECT_NAME, PROJECT_NAME_RULE, with_project_name


def rename_project(actor: Actor, project: Project, name: str) -> None:
    """Its old name goes on leading to it. `project.yaml` gets the new one in the same save."""
    require(actor, project, Right.ADMINISTER)
    if not PROJECT_NAME.fullmatch(name):
        raise Invalid(PROJECT_NAME_RULE)
    if name == project.name:
        return

    def take_name() -> None:
        row = Project.objects.filter(pk=project.pk)
        old = row.get().name
        try:
            with transaction.atomic():
                row.update(name=name)
        except IntegrityError:
            raise name_taken(name) from None
        project.former_names.filter(name=name).delete()
        require_never_used(name)
        if old != name:
            project.former_names.create(name=old)
        audit.record(actor, "project.rename", f"{old} to {name}", project.pk)

    edit_files(actor, project, lambda draft: with_project_name(draft.files, name), also=take_name)
    project.name = name


def require_never_used(name: str) -> None:
    """Ask once the name is written, which waits for a rename that is just giving it up."""
    if FormerName.objects.filter(name=name).exists():
        raise name_taken(name)


def name_taken(name: str) -> Conflict:
    return Conflict(f"The name {name} is taken. Choose another.", code="taken")
