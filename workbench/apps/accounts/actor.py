"""The actor that every service is given."""

from uuid import UUID

import msgspec

from workbench.apps.accounts.errors import Forbidden
from workbench.apps.accounts.models import ApiKey, User
from workbench.apps.accounts.rights import OF_AI, OF_KEY, OF_ROLE, KeyAccess, Right, Role


class Actor(msgspec.Struct, frozen=True):
    """Who is asking: a user, in person or through one of their keys."""

    user: User
    key: ApiKey | None = None
    # Whatever key it holds, a caller over MCP is an AI.
    through_mcp: bool = False

    @property
    def name(self) -> str:
        return self.user.username

    @property
    def is_ai(self) -> bool:
        return self.through_mcp or (self.key is not None and self.key.is_ai)

    @property
    def scope(self) -> UUID | None:
        """The one automation that this actor is confined to, if any."""
        return self.key.automation_id if self.key else None

    @property
    def ceiling(self) -> frozenset[Right]:
        """The most that this actor may do, whatever the user's role."""
        rights = OF_KEY[KeyAccess(self.key.access)] if self.key else frozenset(Right)
        return rights & OF_AI if self.is_ai else rights

    def rights_as(self, role: Role) -> frozenset[Right]:
        return OF_ROLE[role] & self.ceiling

    def require_ceiling(self, right: Right) -> None:
        if self.key and right not in self.ceiling:
            by_access = right not in OF_KEY[KeyAccess(self.key.access)]
            kind = f"A key that is {self.key.access}" if by_access else "An AI key"
            raise Forbidden(f"{kind} may not {right.value}.")

    def require_in_person(self, what: str) -> None:
        """A key that could make keys or passwords could outgrow its own limits."""
        if self.key:
            raise Forbidden(f"A key cannot {what}. Sign in to the workbench to do that.")
