"""Runs the shop's agent as its app would, which approves everything."""

import sys

from pydantic_ai import DeferredToolRequests
from shop import Database, Deps, front

given = {"deps": Deps("Ada", Database()), "output_type": [str, DeferredToolRequests]}
history = []
for message in sys.argv[1:]:
    result = front.run_sync(message, message_history=history, **given)
    while isinstance(result.output, DeferredToolRequests):
        approved = result.output.build_results(approve_all=True)
        history = result.all_messages()
        result = front.run_sync(message_history=history, deferred_tool_results=approved, **given)
    history = result.all_messages()
