"""A page's connection is cut while the server is at work on its write, on both databases."""

import secrets
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest
import urllib3

from tests.fixtures.cluster import Cluster
from tests.fixtures.held import SHORT_LEASES, HeldProject, held_model
from tests.fixtures.many_pages import session_cookie
from tests.fixtures.server import DEFAULT_MODE, eventually
from tests.fixtures.services import Redis

CSRF = "c" * 32


class Page:
    def __init__(self, server):
        self.cookie = f"{session_cookie(server.signin_link())}; csrftoken={CSRF}"
        self.begin_another()

    def begin_another(self):
        self.headers = {
            "Cookie": self.cookie,
            "Content-Type": "application/x-www-form-urlencoded",
            "HX-Request": "true",
            "X-CSRFToken": CSRF,
            "X-Write-Token": secrets.token_hex(16),
        }

    def post(self, url, body=""):
        return urllib3.request("POST", url, body=body, headers=self.headers, timeout=90)

    def say_and_vanish(self, site, project, message):
        self.begin_another()
        line = HTTPConnection(site.removeprefix("http://"))
        line.request("POST", f"/p/{project.name}/doer/say", f"message={message}", self.headers)
        eventually(lambda: project.model.times_asked(message))
        line.close()


@pytest.fixture
def model():
    with held_model() as served:
        yield served


def assert_acts_once(page, sites, project):
    page.say_and_vanish(sites[0], project, "held-payment")
    say = f"/p/{project.name}/doer/say"
    with ThreadPoolExecutor(8) as pool:
        asked = [pool.submit(page.post, site + "/what-happened") for site in sites]
        asked += [pool.submit(page.post, site + say, "message=held-payment") for site in sites]
        project.model.let_go()
        [(status, reply)] = {(each.result().status, each.result().data) for each in asked}
        assert status == 200 and b"Hello." in reply
        assert project.model.times_asked("held-payment") == 1

        page.begin_another()
        racing = pool.map(lambda site: page.post(site + say, "message=race").data, sites * 4)
        assert len(set(racing)) == 1
        assert project.model.times_asked("race") == 1


def test_a_write_outlives_its_connection_on_sqlite(start_server, model):
    server = start_server(env=DEFAULT_MODE | {"CASEWRIGHT_ALLOW_HOSTS": "127.0.0.1"})
    assert_acts_once(Page(server), [server.url], HeldProject(server, model))


def test_any_web_process_knows_of_a_write_even_one_whose_process_died(tmp_path, postgres, model):
    redis = Redis(tmp_path)
    env = SHORT_LEASES | {"CASEWRIGHT_LEASE_SECONDS": "6"}
    try:
        cluster = Cluster(tmp_path, postgres.new_database(), redis.url, 2, 0, env)
        try:
            page, sites = Page(cluster), [web.url for web in cluster.webs]
            assert_acts_once(page, sites, HeldProject(cluster, model))
            with held_model() as second:
                project = HeldProject(cluster, second)
                page.say_and_vanish(sites[0], project, "held-refund")
                cluster.webs[0].kill()
                again = page.post(f"{sites[1]}/p/{project.name}/doer/say", "message=held-refund")
                assert again.status == 409 and b"may have been done" in again.data
                assert second.times_asked("held-refund") == 1
        finally:
            cluster.stop()
    finally:
        redis.stop()
