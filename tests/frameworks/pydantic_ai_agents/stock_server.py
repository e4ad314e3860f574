"""An MCP server on standard streams."""

from marks import mark
from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("stock")


@server.tool(annotations=ToolAnnotations(readOnlyHint=True))
def level(sku: str) -> dict[str, int]:
    """How many are in stock."""
    mark("level")
    return {"left": 3}


server.run()
