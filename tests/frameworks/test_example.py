import sys
from pathlib import Path

from workbench import load

EXAMPLE = Path(__file__).parents[2] / "examples/shop-agent"


def test_the_example_s_agent_replays_a_real_model_with_no_key(monkeypatch):
    monkeypatch.setenv("AGENT_PYTHON", str(Path(sys.prefix, "agents/pydantic-ai/bin/python")))
    monkeypatch.delenv("MODEL_URL", raising=False)
    report = load(EXAMPLE).test()
    assert report.green, [each.message for each in report.results]
    assert [each.replayed for each in report.results] == [True] * 3
