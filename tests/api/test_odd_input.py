"""Odd input on the way to production is refused or taken, and spoils nothing that is stored."""

import json

import pytest

from tests.fixtures.loopback import loopback
from tests.fixtures.orders import orders, serve, shop_answer
from workbench.core.limits import MAX_DEPTH

ODD_JSON = [
    r'"a\u0000b"',
    r'"\ud800"',
    "1e999999999",
    "9" * 5000,
    '{"DataType": "Date", "Value": "0001-01-01"}',
    '{"DataType": "DateTime", "Value": "9999-12-31T23:59:59-23:00"}',
    '{"DataType": "None", "Value": 1}',
    r'{"a\u0000": 1, "": 2, "$date": "x"}',
    *("[" * depth + "]" * depth for depth in (MAX_DEPTH - 3, MAX_DEPTH - 1, MAX_DEPTH, 3000)),
]


@pytest.fixture
def project(make_project, owner):
    with loopback(shop_answer) as remote:
        made = make_project("orders", orders(remote.url))
        serve(owner, made)
        yield made


def sent(api, method, path, body=None):
    response = api.send(method, path, body)
    assert response.status_code < 500, (method, path, str(body)[:100])
    return json.loads(response.content, parse_int=str, parse_float=str)


def test_no_context_or_answer_spoils_an_execution_or_the_list(api, project):
    review = project.automations.get(name="review").pk
    route = f"rulesets/{review}/executions"
    extras = [f'"x": {odd}' for odd in ODD_JSON] + ['"order.x": 1', f'"{"a." * 400}a": 1']
    for extra in extras:
        odd = f'{{"environment": "dev", "context": {{"order": "A", {extra}}}}}'
        first = sent(api, "POST", route, odd)
        second = api("POST", route, {"environment": "dev", "context": {"order": "A"}}, expect=202)
        answer = f'{{"step": 2, "outputs": {{{extra}}}}}'
        answered = sent(api, "POST", f"executions/{second['id']}/answer", answer)
        ended = sent(api, "POST", f"executions/{second['id']}/answer", {"step": 4})
        assert "interrupted" not in [each.get("status") for each in (first, answered, ended)], extra
        sent(api, "POST", "projects/orders/copies", {"reference": second["id"], "dryRun": True})
    assert sent(api, "GET", "projects/orders/executions")["results"]
    assert sent(api, "GET", f"automations/{review}/impact")["executions"]


@pytest.mark.parametrize("odd", ["a\0b", "x" * 9000], ids=["nul", "long"])
def test_odd_text_is_never_a_fault(api, project, odd):
    label = project.automations.get(name="label").pk
    review = api("POST", f"automations/{label}/reviews", expect=201)["id"]
    bodies = {
        f"automations/{label}/versions": ["note", "contentHash"],
        f"reviews/{review}/comments": ["text", "layer"],
        "projects/orders/releases/1/promote": ["environment"],
        "projects/orders/releases/1/reviews": ["environment", "note"],
        "projects/orders/copies": ["reference", "suite", "caseId", "automation"],
    }
    for path, fields in bodies.items():
        for some in fields[:1], fields:
            sent(api, "POST", path, dict.fromkeys(some, odd))
    for change in {"plan": odd}, {"environments": {odd: {"requireApproval": True}}}:
        sent(api, "PATCH", "projects/orders", change)
    in_url = odd.replace("\0", "%00")
    for query in "automation", "environment", "status", "revision", "limit":
        sent(api, "GET", f"projects/orders/executions?{query}={in_url}")
        sent(api, "GET", f"automations/{label}/impact?{query}={in_url}")
