from django import template

from workbench.web.access import actor_of
from workbench.web.project_pages import ProjectPage, pages_of

register = template.Library()


@register.simple_tag(takes_context=True)
def project_pages(context: template.RequestContext) -> list[ProjectPage]:
    return pages_of(actor_of(context.request), context["project"])
