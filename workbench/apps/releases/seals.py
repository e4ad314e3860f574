"""A seal names exact content: the automation with all that it uses, and its connections."""

from typing import Protocol

from django.db.models import F, Q


class Sealed(Protocol):
    @property
    def content_hash(self) -> str: ...

    @property
    def connections_hash(self) -> str: ...


# For rows that name an automation and hold hashes: those of its draft as it is now.
OF_THE_DRAFT = Q(
    content_hash=F("automation__content_hash"), connections_hash=F("automation__connections_hash")
)


def seal_of(content: Sealed) -> str:
    return f"{content.content_hash}/{content.connections_hash}"


def hashes_of(content: Sealed) -> dict[str, str]:
    return {"content_hash": content.content_hash, "connections_hash": content.connections_hash}
