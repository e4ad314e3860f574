"""A run stores no long trace, and whoever asks for one still gets it."""

import json

import pytest

from workbench.apps.runs.models import ResultDetail
from workbench.apps.runs.queries.results import get_result
from workbench.apps.runs.services.start_run import start_run
from workbench.mcp.catalogue import call

ROWS = 400


@pytest.fixture
def run(make_project, owner, work):
    rows = "".join(f"s{n},{n}\n" for n in range(ROWS))
    step = f"input: {{context: {{sku: s{ROWS - 1}}}}}"
    expected = "expected: {assertions: [{key: price, equals: %d}]}"
    cases = [
        f"caseId: right\n{step}\n{expected % (ROWS - 1)}\n",
        f"caseId: wrong\n{step}\n{expected % 0}\n",
        f"caseId: steps\nsteps:\n- {step}\n- {step}\n  {expected % (ROWS - 1)}\n",
    ]
    files = {
        "project.yaml": "format: 1\nname: rates\n",
        "rulesets/r/ruleset.yaml": "rules: [{name: rate, then: [{lookup: rates.csv}]}]\n",
        "rulesets/r/rates.csv": f"sku,set.price\n{rows}",
        "rulesets/r/tests/cases.yaml": "---\n".join(cases),
    }
    project = make_project("rates", {path: text.encode() for path, text in files.items()})
    started = start_run(owner, project, project.automations.get())
    work()
    return started


def test_a_large_table_adds_nothing_to_what_a_result_stores(run, owner):
    assert max(len(each.packed) for each in ResultDetail.objects.all()) < 2000
    result = get_result(owner, run, 3).result
    assert [len(each.trace) for each in (*result.earlier, result.observed)] == [ROWS + 1] * 2


def test_the_api_gives_the_traces_that_it_is_asked_for(run, api):
    [one] = api("GET", f"test-runs/{run.pk}/results?case=right")["results"]
    assert one["observed"]["trace"][-1]["rule"] == f"rates.csv:{ROWS + 1}"
    for query, lengths in ("", [0] * 3), ("?trace=true", [ROWS + 1] * 3):
        results = json.loads(api.send("GET", f"test-runs/{run.pk}{query}").getvalue())["results"]
        assert [len(each["observed"].get("trace", ())) for each in results] == lengths


def test_an_agent_gets_the_row_that_matched_in_a_failures_trace(run, owner, with_key):
    [failure] = call(with_key(owner), "get_run", {"id": str(run.pk)}).data["failures"]
    seen = failure["observed"]
    assert seen["trace"][-1].rule == f"rates.csv:{ROWS + 1}"
    assert len(seen["trace"]) + seen["traceLeftOut"] == ROWS + 1
