from urllib.parse import urlencode

from django import template

from workbench.core.model.problems import Problem
from workbench.web.access import actor_of
from workbench.web.groups import tab_of
from workbench.web.project_pages import ProjectPage, pages_of

register = template.Library()


@register.simple_tag(takes_context=True)
def project_pages(context: template.RequestContext) -> list[ProjectPage]:
    return pages_of(actor_of(context.request), context["project"])


@register.filter
def at_its_line(problem: Problem) -> str:
    """The query with which a workbench opens the problem's file there."""
    file = problem.file
    return "?" + urlencode({"tab": tab_of(file), "file": file, "line": max(problem.line, 1)})
