"""The Procfile's processes together: two Daphnes, two workers of three processes, and beat."""

import subprocess

import pytest

from tests.fixtures.cluster import Cluster, procfile_environment
from tests.fixtures.heavy import heavy_suite
from tests.fixtures.many_pages import open_pages, session_cookie
from tests.fixtures.server import CASEWRIGHT, eventually
from tests.fixtures.services import Databases, Redis
from tests.fixtures.shop import RULES, SHOP, shipping_table
from workbench.apps.runs.work.progress import WINDOW

# Notes who takes each chunk, and how many of its run's chunks are then being worked on.
NOTE_LEASES = """
CREATE TABLE leases_seen (run uuid, worker text, at_once int, turn bigint GENERATED ALWAYS AS IDENTITY);
CREATE FUNCTION note_lease() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
  INSERT INTO leases_seen SELECT NEW.run_id, current_setting('application_name'), count(*)
    FROM runs_chunk WHERE run_id = NEW.run_id AND state = 'leased' AND number > 0;
  RETURN NULL;
END $$;
CREATE TRIGGER noting AFTER UPDATE ON runs_chunk FOR EACH ROW
  WHEN (NEW.leases > OLD.leases) EXECUTE FUNCTION note_lease();
"""


@pytest.fixture(scope="module")
def cluster(postgres, tmp_path_factory):
    """Its user may have 40 connections, which is fewer than there will be pages."""
    folder, database = tmp_path_factory.mktemp("cluster"), Databases(postgres.new_database())
    database.query(
        f"CREATE ROLE limited LOGIN CONNECTION LIMIT 40; {NOTE_LEASES}"
        "GRANT ALL ON SCHEMA public TO limited; GRANT ALL ON ALL TABLES IN SCHEMA public TO limited"
    )
    redis, url = Redis(folder), database.url.replace("//postgres@", "//limited@")
    try:
        running = Cluster(folder, url, redis.url, 2, 2, {"CASEWRIGHT_WORKER_PROCESSES": "3"})
        running.query = database.query
        yield running
        running.stop()
    finally:
        redis.stop()


def start(cluster, project, **request):
    return cluster.api("POST", f"projects/{project}/test-runs", request)[1]["id"]


def state(cluster, run):
    return cluster.api("GET", f"test-runs/{run}?results=false")[1]


def finished(cluster, run):
    eventually(lambda: state(cluster, run)["finishedAt"], seconds=300, pause=0.3)
    return state(cluster, run)


def test_beat_has_a_worker_sweep(cluster):
    assert eventually(cluster.is_healthy)


def test_a_large_run_takes_every_worker_and_lets_a_single_case_pass(cluster):
    shop = cluster.new_project(SHOP)
    large = start(cluster, cluster.new_project(heavy_suite(12_000, rules=4)))

    def leases(run):
        return cluster.query("SELECT turn, worker, at_once FROM leases_seen WHERE run = %s", [run])

    eventually(lambda: leases(large), pause=0.1)
    # Planning goes on but no chunk is handed out, so the single case comes after all 48 of them.
    with cluster.workers_paused():
        planned = "SELECT 1 FROM runs_chunk WHERE run_id = %s AND number = 0 AND state = 'done'"
        eventually(lambda: cluster.query(planned, [large]), pause=0.3)
        single = start(cluster, shop, cases=["gold"])
    small, ended = finished(cluster, single), finished(cluster, large)

    assert (small["counts"]["passed"], ended["counts"]["passed"]) == (1, 12_000)
    assert small["finishedAt"] < ended["finishedAt"]
    turns, workers, at_once = zip(*leases(large), strict=True)
    assert max(turn for turn, *_ in leases(single)) < max(turns)
    assert len(set(workers)) == 2
    assert max(at_once) > WINDOW


def test_a_page_hears_of_a_change_made_through_the_other_web_process(cluster):
    name, cookie = cluster.new_project(SHOP), session_cookie(cluster.signin_link())
    with open_pages([(cluster.webs[1].url, f"/p/{name}/discount/")], name, cookie) as [page]:
        draft = cluster.api("GET", f"projects/{name}/files")[1]
        draft["files"][RULES] = draft["files"][RULES].replace("gold-customer", "best-customer")
        body = {"revision": draft["revision"], "files": draft["files"]}
        assert cluster.api("PUT", f"projects/{name}/files", body)[0] == 200
        eventually(lambda: "best-customer" in page.html or page.errors)
        assert page.errors == []


def test_fifty_pages_follow_a_run_on_fewer_connections(cluster):
    name = cluster.new_project(SHOP | shipping_table(300))
    cookie, first = session_cookie(cluster.signin_link()), start(cluster, name)
    finished(cluster, first)
    places = [(web.url, f"/runs/{first}") for web in cluster.webs] * 25
    with open_pages(places, name, cookie) as pages:
        # A run's page offers the other runs to compare with.
        second = finished(cluster, start(cluster, name))
        eventually(lambda: all(second["id"] in page.html or page.errors for page in pages))
        assert [error for page in pages for error in page.errors] == []
    assert "too many connections" not in cluster.log
    assert second["counts"]["passed"] == 303


def test_an_analysis_starts_its_process_from_a_workers_pool(cluster):
    idle = SHOP[RULES].replace(b"inputs:\n", b"inputs:\n  idle: {type: Date}\n")
    name = cluster.new_project(SHOP | {RULES: idle})
    discount = cluster.api("GET", f"projects/{name}/automations")[1]["results"][0]["id"]
    found = cluster.api("GET", f"automations/{discount}/verify")[1]
    assert [each["code"] for each in found["findings"]] == ["unused-input"]


@pytest.mark.parametrize("on_postgresql", [True, False])
def test_two_prepares_at_once_set_up_once(postgres, tmp_path, on_postgresql):
    url = postgres.new_database(migrated=False) if on_postgresql else ""
    env, manage = procfile_environment(tmp_path, url, ""), [CASEWRIGHT, "manage"]
    both = [subprocess.Popen([*manage, "prepare"], env=env) for _ in range(2)]
    assert [each.wait(90) for each in both] == [0, 0]
    count = "print(User.objects.count(), Project.objects.count())"
    asking = [*manage, "shell", "--verbosity", "0", "--command", count]
    assert subprocess.check_output(asking, env=env, text=True) == "1 1\n"
