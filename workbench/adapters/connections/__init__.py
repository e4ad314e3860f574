"""Assistants that run elsewhere, with their own tools. Each protocol is imported when used."""

from typing import TYPE_CHECKING

from workbench.core.language.values import Value
from workbench.core.model.effects import CannotRun
from workbench.core.model.outside import RemoteChannel

if TYPE_CHECKING:
    from workbench.adapters.endpoints import Endpoint


def open_channel(endpoint: "Endpoint", resume: Value = None) -> RemoteChannel:
    """Starts a conversation, or goes on with the one that gave `resume`. It sends no message."""
    if endpoint.kind == "directline":
        from workbench.adapters.connections.directline import DirectLine

        return DirectLine(endpoint, resume)
    if endpoint.kind == "copilotstudio":
        from workbench.adapters.connections.copilotstudio import CopilotStudio

        return CopilotStudio(endpoint, resume)
    if endpoint.kind == "http":
        from workbench.adapters.connections.http import Templated

        return Templated(endpoint, resume)
    raise CannotRun(f"A connection of type {endpoint.kind} is not a remote assistant.")
