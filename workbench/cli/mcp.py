"""`casewright mcp`."""

from workbench.cli.remote.errors import failing_clearly


def mcp() -> None:
    """Offer the server's MCP tools over stdio, to a coding agent. The key counts as an AI's."""
    from workbench.cli.remote import credentials, relaying

    with failing_clearly(as_json=False):
        relaying.relay(credentials.current())
