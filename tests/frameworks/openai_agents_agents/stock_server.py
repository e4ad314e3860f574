"""An MCP server on its standard streams."""

from marks import mark
from mcp.server.mcpserver import MCPServer
from mcp.types import ToolAnnotations

server = MCPServer("stock")


@server.tool(annotations=ToolAnnotations(readOnlyHint=True))
def count_stock(item: str) -> str:
    """How many are left."""
    mark("count_stock")
    return "3 left"


@server.tool()
def clear_shelf(shelf: int) -> str:
    """Throws away what is on a shelf."""
    mark("clear_shelf")
    return "cleared"


server.run()
