"""The public API for packages that add a function, an expectation or a connection type."""

from workbench.adapters.endpoints import Endpoint
from workbench.core.assistants.steps import reported_call
from workbench.core.connections import ConnectionKey, ConnectionType, Holds, Role
from workbench.core.expectations.plugins import PluginExpectation
from workbench.core.language.functions import Function
from workbench.core.model.channels import Channel, in_full
from workbench.core.model.effects import CannotRun
from workbench.core.model.outside import RemoteChannel, RemoteTurn

__all__ = [
    "CannotRun",
    "Channel",
    "ConnectionKey",
    "ConnectionType",
    "Endpoint",
    "Function",
    "Holds",
    "PluginExpectation",
    "RemoteChannel",
    "RemoteTurn",
    "Role",
    "in_full",
    "reported_call",
]
