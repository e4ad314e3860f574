"""What pages show of single sign-on."""

from django import template
from django.conf import settings

register = template.Library()


@register.simple_tag
def sign_on_offer() -> dict[str, str]:
    """Empty if it is off. The client's secret stays out of every page's context."""
    configured = settings.SIGN_ON
    return {"label": configured.label, "issuer": configured.issuer} if configured else {}
