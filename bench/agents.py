"""A pydantic-ai agent's replayed cases, beside pydantic-evals on a loopback model with no delay.

Each case is two requests to the model, with a call of a tool between them.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from bench.assistants import PROGRAMS, model_server
from bench.measuring import CASEWRIGHT, Ratio, median_seconds

_PYTHON = str(Path(sys.prefix, "agents/pydantic-ai/bin/python"))
_NUMBERS = range(1000)
_CASE = """
caseId: c{0}
input: {{message: Where is order {0}}}
mocks: [{{action: track_parcel, outputs: {{status: on its way}}}}]
expected: {{contains: parcel, calls: [{{name: track_parcel, times: 1}}]}}
"""
_PEERS_CASE = "- {{name: c{0}, inputs: Where is order {0}, evaluators: [Contains: parcel]}}\n"


def measure() -> Iterator[Ratio]:
    with model_server() as address, tempfile.TemporaryDirectory() as scratch:
        project, theirs, url = Path(scratch, "project"), Path(scratch, "peer.yaml"), f"{address}/0"
        agent = ["--agent", "parcel_agent:agent", "--path", str(PROGRAMS), "--python", _PYTHON]
        into = ["--into", str(project), "--automation", "a", "--model-url", url]
        subprocess.run([CASEWRIGHT, "import", *agent, *into], check=True, stdout=subprocess.DEVNULL)
        cases = project / "assistants/a/tests/cases.yaml"
        cases.parent.mkdir(exist_ok=True)
        cases.write_text("---".join(map(_CASE.format, _NUMBERS)))
        theirs.write_text("name: bench\ncases:\n" + "".join(map(_PEERS_CASE.format, _NUMBERS)))
        test = [CASEWRIGHT, "test", str(project)]
        subprocess.run([*test, "--record"], check=True, stdout=subprocess.DEVNULL)
        variables = ["env", f"OPENAI_BASE_URL={url}", "OPENAI_API_KEY=none"]
        peer = [*variables, _PYTHON, str(PROGRAMS / "parcel_agent.py"), str(theirs)]
        replayed, evaluated = median_seconds([[*test, "--replay"], peer], 3)
        detail = f"{replayed:.1f} s against {evaluated:.1f} s"
        yield Ratio("1,000 replayed cases / pydantic-evals", replayed / evaluated, detail, 1.5)
