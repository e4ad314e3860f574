"""What to paste into a CI job, and into a coding agent so that it reaches the MCP tools.

docs/ci.md shows the same text for CI, and a test runs it from there.
"""

import json
from shlex import quote

from workbench.apps.projects.models import Automation
from workbench.core.model.definitions import Kind

_COMMAND = """\
# In the project's folder, with CASEWRIGHT_API_KEY set from the job's secrets.
export CASEWRIGHT_URL={url}
casewright test {folder} --remote
"""

# jq's exit code is that of the last value, so no answer and a refusal fail as a red suite does.
_CURL = """\
# With CASEWRIGHT_API_KEY set from the job's secrets.
curl -sS -X POST -H "X-API-KEY: $CASEWRIGHT_API_KEY" \\
  {url} |
  jq -enr 'input | .Url // .message,
    (.Results[]? | select(.Passed | not) | "\\(.CaseId): \\(.Message)"),
    (.Total > 0 and .Failed == 0)'
"""


def ci_snippets(base_url: str, automation: Automation) -> dict[str, str]:
    """By title. Only a rule set has the route that waits, so only it has the one with curl."""
    base_url = base_url.rstrip("/")
    command = _COMMAND.format(url=quote(base_url), folder=quote(automation.folder))
    snippets = {"With the casewright command": command}
    if automation.kind == Kind.RULESET:
        route = f"{base_url}/api/v1/rulesets/{automation.pk}/test-runs"
        snippets["With curl"] = _CURL.format(url=quote(route))
    return snippets


def mcp_snippets(address: str, key: str) -> dict[str, str]:
    """By title."""
    url, bearer = f"{address}/mcp", f"Bearer {key}"
    over_http = {"type": "http", "url": url, "headers": {"Authorization": bearer}}
    environment = {"CASEWRIGHT_URL": address, "CASEWRIGHT_API_KEY": key}
    over_stdio = {"command": "casewright", "args": ["mcp"], "env": environment}
    return {
        f"mcp.json, over {way}": json.dumps({"mcpServers": {"casewright": server}}, indent=2)
        for way, server in (("HTTP", over_http), ("stdio", over_stdio))
    }
