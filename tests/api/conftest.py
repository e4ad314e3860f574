import json
from decimal import Decimal

import pytest

from workbench.api import analysis_views, ci_views
from workbench.apps.accounts.services.keys import create_key


class Api:
    """The API in this process, as a caller with one key sees it."""

    def __init__(self, client, secret):
        self.client, self.secret = client, secret

    def send(self, method, path, body=None):
        data = body if isinstance(body, str | bytes) else "" if body is None else json.dumps(body)
        headers = {"X-API-KEY": self.secret} if self.secret else {}
        url = path if path.startswith("http") else f"/api/v1/{path}"
        return self.client.generic(method, url, data, "application/json", headers=headers)

    def __call__(self, method, path, body=None, expect=200):
        response = self.send(method, path, body)
        assert response.status_code == expect, response.content
        return json.loads(response.content, parse_float=Decimal)


@pytest.fixture
def api_as(client, work, monkeypatch):
    """There is no worker, so a request that waits for a run does the run's work first."""
    wait_for = ci_views.wait_for

    def work_then_wait(run, seconds):
        if seconds:
            work()
        wait_for(run, seconds)

    monkeypatch.setattr(ci_views, "wait_for", work_then_wait)
    monkeypatch.setattr(analysis_views, "wait_for", work_then_wait)
    return lambda actor, **limits: Api(client, actor and create_key(actor, **limits).secret)


@pytest.fixture
def api(api_as, owner):
    return api_as(owner)
