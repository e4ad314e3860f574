"""A `command` connection: one process for each conversation, speaking JSON lines."""

from workbench.adapters.agent_process import AgentProcess
from workbench.adapters.endpoints import Endpoint
from workbench.adapters.isolation import find_program


def open(endpoint: Endpoint) -> AgentProcess:
    process = AgentProcess(endpoint, endpoint.settings["command"])
    process.attach(endpoint)
    return process


def check(endpoint: Endpoint) -> str:
    program = endpoint.settings["command"][0]
    found_at = program if program.startswith("./") else find_program(program)
    return f"The command would start {found_at}. It was not run."
