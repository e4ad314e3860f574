"""The pages that a reason points to."""

from urllib.parse import quote, urlencode

from workbench.apps.projects.models import Automation, Project


def project_page(project: Project, page: str, **query: str) -> str:
    return f"/p/{quote(project.name)}/{page}" + (f"?{urlencode(query)}" if query else "")


def workbench_of(automation: Automation, **query: str) -> str:
    return project_page(automation.project, f"{quote(automation.name)}/", **query)


def releases_of(automation: Automation) -> str:
    return project_page(automation.project, "releases", automation=automation.name)
