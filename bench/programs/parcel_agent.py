"""An ordinary pydantic-ai agent. Run as a program, pydantic-evals tests it on the cases in FILE."""

import sys

from pydantic_ai import Agent


def track_parcel(order_id: str) -> dict[str, str]:
    """Find where the parcel of an order is."""
    return {"status": "on its way"}


agent = Agent("openai-chat:m", instructions="You help with parcels.", tools=[track_parcel])

if __name__ == "__main__":
    from pydantic_evals import Dataset

    async def task(message: str) -> str:
        return str((await agent.run(message)).output)

    dataset = Dataset[str, str, None].from_file(sys.argv[1])
    report = dataset.evaluate_sync(task, max_concurrency=8, progress=False)
    passed = [case for case in report.cases if all(a.value for a in case.assertions.values())]
    sys.exit(len(passed) != len(dataset.cases))
