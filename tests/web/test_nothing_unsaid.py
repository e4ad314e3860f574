"""The pages and the MCP tools say what a passing run would otherwise hide."""

import pytest

from tests.fixtures.shop import SHOP, UNSAID, UNUSED
from workbench.apps.runs.services.start_run import start_run
from workbench.mcp.catalogue import call


@pytest.fixture
def run(make_project, owner, client, work):
    more = UNSAID | {"rulesets/shipping/tests/later.yaml": "# to do\n"}
    project = make_project("shop", SHOP | {path: text.encode() for path, text in more.items()})
    client.force_login(owner.user)
    started = start_run(owner, project)
    work()
    return started


def test_the_pages_show_a_passing_cases_warning_and_what_has_no_cases(client, run):
    page = client.get(f"{run.path}?verdict=warn").text
    assert UNUSED in page and page.count('class="item result-line"') == 1
    assert '<span class="badge warn">bare</span></dd>' in page
    assert UNUSED in client.get(run.results.get(case_id="idle").path).text
    assert UNUSED in client.get("/p/shop/payout/").text


def test_a_file_with_no_case_leads_to_a_result_that_says_so(client, run):
    blank = run.results.get(case_id="later.yaml")
    assert f'href="{blank.path}"' in client.get("/p/shop/shipping/").text
    page = client.get(blank.path).text
    assert "This file has no case in it." in page and f"tab=tests&amp;file={blank.file}" in page
    assert "# to do" in client.get(f"/p/shop/shipping/?tab=tests&file={blank.file}").text


def test_an_agent_is_told_too(owner, with_key, run):
    told = call(with_key(owner), "get_run", {"id": str(run.pk)})
    assert f"idle (rulesets/payout/tests/a.yaml:1) {UNUSED}" in told.text
    assert "No cases, so not tested: bare." in told.text and "has no case in it" in told.text
    assert [each["caseId"] for each in told.data["passedWithWarnings"]] == ["idle"]
