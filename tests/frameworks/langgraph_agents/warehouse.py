"""An MCP server."""

from bodies import ran
from mcp.server.fastmcp import FastMCP
from mcp.types import ToolAnnotations

server = FastMCP("warehouse", log_level="ERROR")


@server.tool(annotations=ToolAnnotations(readOnlyHint=True))
def stock(item: str) -> str:
    """How many of an item there are."""
    return ran("stock")


server.run()
