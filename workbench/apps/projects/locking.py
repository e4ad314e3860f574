from workbench.apps.projects.models import Project


def lock(project: Project) -> Project:
    """The project as it is now. Every save takes this lock, so the draft holds still."""
    return Project.objects.select_for_update(no_key=True).get(pk=project.pk)
