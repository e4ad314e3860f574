from django.db import transaction

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.models import User
from workbench.apps.accounts.services.signin import issue_signin_link
from workbench.apps.projects.services.create_project import create_project

ADMIN = "admin"
EXAMPLE = "support-desk"


@transaction.atomic
def set_up_if_new() -> None:
    """Give a server with no users its admin and the example project."""
    if not User.objects.exists():
        admin = User.objects.create_superuser(ADMIN)
        create_project(Actor(admin), EXAMPLE, example=EXAMPLE)


def server_admin() -> User | None:
    return User.objects.filter(is_superuser=True, is_active=True).order_by("pk").first()


def admin_signin_link() -> str | None:
    admin = server_admin()
    return issue_signin_link(admin) if admin else None
