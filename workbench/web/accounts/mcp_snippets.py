"""What to paste into a coding agent, so that it reaches this server's MCP tools."""

import json

from msgspec import Struct


class Snippet(Struct, frozen=True):
    title: str
    text: str


def mcp_snippets(address: str, key: str) -> list[Snippet]:
    url, bearer = f"{address}/mcp", f"Bearer {key}"
    over_http = {"type": "http", "url": url, "headers": {"Authorization": bearer}}
    environment = {"CASEWRIGHT_URL": address, "CASEWRIGHT_API_KEY": key}
    over_stdio = {"command": "casewright", "args": ["mcp"], "env": environment}
    return [
        Snippet("mcp.json, over HTTP", _configuration(over_http)),
        Snippet("mcp.json, over stdio", _configuration(over_stdio)),
    ]


def _configuration(server: object) -> str:
    return json.dumps({"mcpServers": {"casewright": server}}, indent=2)
