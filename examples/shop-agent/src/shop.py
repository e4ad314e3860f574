"""An ordinary pydantic-ai agent, which knows nothing of Casewright."""

from pydantic_ai import Agent, DeferredToolRequests

agent = Agent(
    "openai-chat:gpt-4.1-mini",
    instructions="You help the customers of a shop. Answer in one sentence.",
    output_type=[str, DeferredToolRequests],
)


@agent.tool_plain
def track_parcel(order_id: str) -> dict[str, str]:
    """Find where the parcel of an order is."""
    raise ConnectionError("This is where the carrier would be asked. No test gets here.")


@agent.tool_plain(requires_approval=True)
def refund_order(order_id: str, amount: float) -> dict[str, str]:
    """Send money back for an order."""
    raise ConnectionError("This is where money would move. No test gets here.")
