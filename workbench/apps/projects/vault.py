"""Secrets at rest. Each project's are sealed under a key of its own, from the server's."""

import os
from collections.abc import Iterable

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from django.conf import settings
from django.db import connection

from workbench.adapters.variables import SHORTEST
from workbench.apps.projects.models import Project, Secret
from workbench.core.model.effects import CannotRun
from workbench.infra.logs import keep_out_of_logs

_NONCE_BYTES = 12


def seal(project: Project, name: str, value: str) -> bytes:
    nonce = os.urandom(_NONCE_BYTES)
    # The name is authenticated too, so a value cannot be moved under another.
    return nonce + _cipher(project.pk, settings.SECRET_KEY).encrypt(
        nonce, value.encode(), name.encode()
    )


def resealed(project: Project, name: str, stored: bytes | memoryview, old_key: str) -> bytes:
    value = unseal(project.pk, name, stored, old_key)
    return bytes(stored) if value is None else seal(project, name, value)


def reseal(old_key: str) -> None:
    """Bring every secret from under another server's key to under this one's."""
    for secret in Secret.objects.select_related("project"):
        sealed = resealed(secret.project, secret.name, secret.sealed, old_key)
        Secret.objects.filter(pk=secret.pk).update(sealed=sealed)


def count_unreadable() -> int:
    if Secret._meta.db_table not in connection.introspection.table_names():
        return 0
    rows = Secret.objects.values_list("project", "name", "sealed")
    return sum(unseal(*row) is None for row in rows)


class Vault:
    """A project's secrets, opened for one execution. Nothing but a World is given one."""

    def __init__(self, project: Project) -> None:
        rows = project.secrets.values_list("name", "sealed")
        self._values = {name: unseal(project.pk, name, stored) for name, stored in rows}
        keep_out_of_logs(value for value in self.values if len(value) >= SHORTEST)

    @property
    def values(self) -> Iterable[str]:
        return [value for value in self._values.values() if value]

    def read(self, name: str) -> str | None:
        if name in self._values and self._values[name] is None:
            raise CannotRun(
                f"The secret {name} cannot be read, since the server's secret key has changed. "
                "An owner has to set it again in Settings."
            )
        return self._values.get(name)


def unseal(
    project_id: int, name: str, stored: bytes | memoryview, key: str | None = None
) -> str | None:
    """With this server's key unless another is given. None if it was not sealed under that."""
    cipher = _cipher(project_id, settings.SECRET_KEY if key is None else key)
    nonce, sealed = bytes(stored[:_NONCE_BYTES]), bytes(stored[_NONCE_BYTES:])
    try:
        return cipher.decrypt(nonce, sealed, name.encode()).decode()
    except InvalidTag:
        return None


def _cipher(project_id: int, key: str) -> AESGCM:
    purpose = f"casewright secrets v1, project {project_id}".encode()
    return AESGCM(HKDF(SHA256(), 32, salt=None, info=purpose).derive(key.encode()))
