"""A person's e-mail address. They may give any, so it never proves who they are."""

from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from workbench.apps.accounts import audit
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Invalid

_LONGEST = 254


def checked_address(address: str) -> str:
    """One address with no name beside it, or nothing."""
    if not (address := address.strip()):
        return ""
    try:
        validate_email(address)
        # The standard allows a quoted part that holds almost anything. No mailbox needs one.
        if len(address) <= _LONGEST and address.isprintable() and '"' not in address:
            return address
    except ValidationError:
        pass
    raise Invalid("An e-mail address looks like ana@example.com. Give just one.")


def set_address(actor: Actor, address: str) -> None:
    """Their own. An owner sets nobody's, or they would get that person's mail of other projects."""
    actor.require_in_person("set an e-mail address")
    if (address := checked_address(address)) != actor.user.email:
        actor.user.email = address
        actor.user.save(update_fields=["email"])
        audit.record(actor, "address.set")
