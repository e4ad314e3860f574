"""The Procfile's processes on PostgreSQL and Redis. Each test starts again what it killed."""

import pytest

from tests.fixtures.cluster import Cluster
from tests.fixtures.held import SHORT_LEASES, HeldProject
from tests.fixtures.lender import ServedLender
from tests.fixtures.open_page import OpenPage, sign_in
from tests.fixtures.server import eventually
from tests.fixtures.services import Redis

NOTE = "assistants/talker/knowledge/note.md"


@pytest.fixture(scope="module")
def redis(tmp_path_factory):
    running = Redis(tmp_path_factory.mktemp("redis"))
    yield running
    running.stop()


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, postgres, redis):
    env = SHORT_LEASES | {"CASEWRIGHT_WORKER_PROCESSES": "2"}
    folder = tmp_path_factory.mktemp("cluster")
    running = Cluster(folder, postgres.new_database(), redis.url, env=env)
    yield running
    running.stop()


@pytest.fixture(scope="module")
def cookies(cluster):
    return sign_in(cluster)


@pytest.fixture
def held(cluster, model):
    return HeldProject(cluster, model)


def test_another_worker_finishes_a_killed_ones_run_but_repeats_no_deed(cluster, held, cookies):
    run, acting = held.half_run(), held.half_run("doer")
    with OpenPage(held, run, cookies) as page:
        cluster.workers[-1].kill()
        held.model.let_go()
        cluster.start_worker(wait=False)

        held.assert_finishes_whole(run)
        held.assert_is_interrupted(acting)
        assert held.model.times_asked("early-1") == 1 < held.model.times_asked("held-1")
        page.assert_catches_up()


def test_a_back_test_counts_each_row_once_although_its_worker_is_killed(cluster):
    lender = ServedLender(cluster)
    backtest = lender.start(lender.upload(40_000))
    eventually(lambda: cluster.api("GET", backtest)[1]["done"])
    cluster.workers[-1].kill()
    assert cluster.api("GET", backtest)[1]["report"] is None
    cluster.start_worker(wait=False)
    lender.assert_finishes_whole(backtest, 40_000)


def test_a_run_goes_on_while_the_web_process_is_dead(cluster, held, cookies):
    run = held.half_run()
    with OpenPage(held, run, cookies) as page:
        web = cluster.webs[-1]
        web.kill()
        held.model.let_go()
        cluster.start_web(web.port)

        held.assert_finishes_whole(run)
        page.assert_catches_up()
        assert page.connections == 2


def test_nothing_is_lost_while_redis_is_away_and_all_resumes(cluster, redis, held, cookies):
    run, logged = held.half_run(), len(cluster.webs[-1].log)
    with OpenPage(held, run, cookies) as page:
        redis.kill()
        try:
            late = held.start()
            assert held.save(NOTE, "Saved without Redis.")[0] == 200
            held.model.let_go()
            # The chunk that a worker holds needs only the database, and so does the page.
            held.assert_finishes_whole(run)
            page.assert_catches_up()
            assert held.state(late)["status"] == "queued"
        finally:
            redis.start()

        held.assert_finishes_whole(late)
        assert held.files()[NOTE] == "Saved without Redis."

        def hears_of_a_save():
            assert held.save(NOTE, f"Heard {len(page.heard)} so far.")[0] == 200
            return ["files"] in page.heard

        eventually(hears_of_a_save)
        assert page.connections == 1
    assert "Traceback" not in cluster.webs[-1].log[logged:]
