from datetime import datetime
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.fixtures.bots import FAILURES, endpoint_of
from tests.fixtures.loopback import loopback
from workbench.adapters.connections import dataverse
from workbench.core.model.effects import CannotRun


def rows_of(server, since=None):
    return list(
        dataverse.open(endpoint_of("dataverse", url=server.url, token="t", timeout=1.5), since)
    )


def test_pages_are_followed_and_a_busy_one_is_asked_for_again():
    with loopback(lambda seen: answers.pop(0)) as server:
        answers = [
            {"value": [{"name": "a"}], "@odata.nextLink": f"{server.url}/p?$skiptoken=%3Ca b"},
            (429, b"", {"Retry-After": "0"}),
            {"value": [{"name": "b"}]},
        ]
        rows = rows_of(server, datetime.fromisoformat("2026-03-01T02:00:00.5+02:00"))
    assert rows == [{"name": "a"}, {"name": "b"}]
    first, _, last = server.seen
    assert urlsplit(first.target).path == "/api/data/v9.2/conversationtranscripts"
    assert parse_qs(urlsplit(first.target).query)["$filter"] == [
        "createdon ge 2026-03-01T00:00:00Z"
    ]
    assert last.target == "/p?$skiptoken=%3Ca%20b"
    assert (last.headers["Authorization"], last.headers["Prefer"]) == (
        "Bearer t",
        first.headers["Prefer"],
    )


def test_the_token_never_follows_a_link_to_another_server():
    with (
        loopback() as other,
        loopback(lambda seen: {"value": [], "@odata.nextLink": other.url}) as server,
        pytest.raises(CannotRun, match="another host"),
    ):
        rows_of(server)
    assert other.seen == []


def test_pages_in_a_circle_end():
    with (
        loopback(lambda seen: {"value": [], "@odata.nextLink": f"{server.url}/p"}) as server,
        pytest.raises(CannotRun, match="circle"),
    ):
        rows_of(server)


@pytest.mark.parametrize(("answer", "cause"), [*FAILURES.values(), ({}, "no list of rows")])
def test_a_failure_names_its_cause(answer, cause):
    with loopback(lambda seen: answer) as server, pytest.raises(CannotRun, match=cause):
        rows_of(server)
