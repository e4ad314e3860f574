"""`identity: starter`: short-lived tokens that tell another system who started a run."""

import uuid
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any

from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from django.conf import settings
from django.utils import timezone
from jwt import encode
from jwt.algorithms import ECAlgorithm

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.models import User
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import rights_in
from workbench.apps.projects.blobs import digest_of
from workbench.apps.projects.models import Project
from workbench.apps.runs.models import TestRun
from workbench.apps.runs.threads import from_any_thread
from workbench.core.model.definitions import Action, Assistant
from workbench.core.model.effects import SignInLapsed
from workbench.core.model.project import ParsedProject

LIFETIME = timedelta(minutes=5)
_ALGORITHM = "ES256"


def needs_identity(definitions: ParsedProject, automation: str, environment: str) -> bool:
    defined = definitions.automations.get(automation)
    names = [definitions.ai]
    if isinstance(defined, Assistant):
        names.append(defined.connection)
    elif isinstance(defined, Action) and defined.http:
        names.append(defined.http.connection)
    used = (definitions.connection(name, environment) for name in names if name)
    return any(each and each.settings.get("identity") == "starter" for each in used)


def signed_in_until(run: TestRun) -> datetime:
    """Asks the database each time. A lapse is written down, so that nothing can undo it."""
    row, name = TestRun.objects.filter(pk=run.pk), run.started_by.username
    until, lapse = row.values_list("identity_until", "identity_lapse").get()
    if not lapse:
        if Right.TEST not in rights_in(Actor(run.started_by), run.project):
            lapse = f"{name}, who started the run, no longer has access to {run.project.name}"
        elif until is None or until <= timezone.now():
            lapse = (
                f"the sign-in of {name}, who started the run, lapsed. Run it again, "
                "and keep its page open or the command waiting"
            )
        else:
            return until
        row.update(identity_lapse=lapse)
    raise SignInLapsed(lapse)


def tokens_for(project: Project, user: User, by_ai: bool, run: TestRun | None) -> Callable[[], str]:
    """Without a run the person is there, waiting for one try, and so nothing is renewed."""
    started = timezone.now()
    expiry = from_any_thread(lambda: signed_in_until(run) if run else started + LIFETIME)

    def token() -> str:
        until = expiry()
        if until <= timezone.now():
            raise SignInLapsed(f"the sign-in of {user.username} lapsed")
        claims = {
            "iss": settings.PUBLIC_URL or "casewright",
            "sub": user.username,
            "aud": project.name,
            "iat": timezone.now(),
            "exp": until,
            "jti": uuid.uuid4().hex,
            "ai": by_ai,
        }
        headers = {"kid": public_key()["kid"]}
        return encode(claims, _key(settings.SECRET_KEY), _ALGORITHM, headers)

    return token


def public_key() -> dict[str, Any]:
    key = ECAlgorithm.to_jwk(_key(settings.SECRET_KEY).public_key(), as_dict=True)
    return key | {"kid": digest_of(key["x"].encode())[:16], "use": "sig", "alg": _ALGORITHM}


@lru_cache(maxsize=1)
def _key(secret: str) -> ec.EllipticCurvePrivateKey:
    """Derived, so that every process has the same one and there is nothing more to back up."""
    curve = ec.SECP256R1()
    seed = HKDF(SHA256(), 48, salt=None, info=b"casewright identity v1").derive(secret.encode())
    return ec.derive_private_key(int.from_bytes(seed) % (curve.group_order - 1) + 1, curve)
