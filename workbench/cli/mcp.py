"""`casewright mcp`."""

from workbench.cli.remote import credentials


def mcp() -> None:
    """Offer the server's MCP tools over stdio, to a coding agent. The key counts as an AI's."""
    from workbench.cli.remote.relaying import relay  # the MCP library would slow --help

    relay(credentials.current())
