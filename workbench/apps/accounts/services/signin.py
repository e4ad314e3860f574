"""Signing in: links that work once, and a brake on the guessing of passwords.

Only someone at the server's command line can make a link. Attempts are counted in the database,
so every process shares the count.
"""

import math
import secrets
from datetime import timedelta

from django.db import transaction
from django.utils import timezone
from django.utils.crypto import salted_hmac

from workbench.apps.accounts import audit
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Refusal
from workbench.apps.accounts.models import SigninAttempt, SigninLink, User
from workbench.apps.accounts.names import find_user, folded
from workbench.apps.accounts.tokens import digest_of

LIFETIME = timedelta(hours=24)
WINDOW = timedelta(minutes=15)
MOST_PER_ACCOUNT = 10
MOST_PER_ADDRESS = 30


@transaction.atomic
def issue_signin_link(user: User) -> str:
    """Return the link's path."""
    now = timezone.now()
    token = secrets.token_hex(24)
    SigninLink.objects.filter(expires_at__lte=now).delete()
    SigninLink.objects.create(user=user, digest=digest_of(token), expires_at=now + LIFETIME)
    audit.record(Actor(user), "signin-link.issue")
    return f"/signin/{token}"


@transaction.atomic
def redeem_signin_link(token: str) -> User | None:
    links = SigninLink.objects.filter(digest=digest_of(token), expires_at__gt=timezone.now())
    link = links.select_related("user").first()
    # Of two requests that race, only the one whose delete finds the row gets in.
    if link is None or not links.delete()[0] or not link.user.is_active:
        return None
    audit.record(Actor(link.user), "signin-link.redeem")
    return link.user


class TooManyAttempts(Refusal):
    status = 429
    code = "too-many-attempts"

    def __init__(self, wait: timedelta) -> None:
        self.seconds = max(1, math.ceil(wait.total_seconds()))
        minutes = math.ceil(self.seconds / 60)
        super().__init__(
            f"Too many sign-ins have failed. Try again in {minutes} minute{'s' * (minutes > 1)}, "
            "or ask for a one-time link."
        )


def begin_attempt(name: str, address: str) -> None:
    """It counts as failed until `forgive`, so guesses that are sent at once count as well."""
    now = timezone.now()
    SigninAttempt.objects.filter(created_at__lte=now - WINDOW).delete()
    own = SigninAttempt.objects.create(account=_account(name), address=address, created_at=now)
    others = SigninAttempt.objects.exclude(pk=own.pk).order_by("-created_at")
    limits = [(others.filter(account=own.account), MOST_PER_ACCOUNT)]
    if address:
        limits.append((others.filter(address=address), MOST_PER_ADDRESS))
    if blocking := [each.created_at for rows, most in limits for each in rows[most - 1 : most]]:
        # An attempt that is refused does not make the wait longer.
        own.delete()
        raise TooManyAttempts(max(blocking) + WINDOW - now)


def forgive(name: str) -> None:
    SigninAttempt.objects.filter(account=_account(name)).delete()


def _account(name: str) -> str:
    """Not the name itself: people type their password there by mistake."""
    # Every spelling that reaches a user shares that user's count, and no other user's.
    user = find_user(name)
    spelled = (user.username if user else folded(name)).encode(errors="replace")
    return salted_hmac("casewright sign-in", spelled, algorithm="sha256").hexdigest()
