"""The real commands, on real servers of both kinds."""

import json
import shutil
import sqlite3
import subprocess
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.fixtures.lender import ServedLender
from tests.fixtures.server import CASEWRIGHT, DEFAULT_MODE, clean_environment, eventually
from tests.fixtures.shop import SHOP, shipping_table
from tests.releases.make import SECRET, databases, unpack

STATE = """
import json
from workbench.apps.projects.vault import Vault
shop = Project.objects.get(name="shop")
print(json.dumps([Vault(shop).read("SHOP_TOKEN"), shop.executions.get().status]))
"""


def manage(data, *arguments, expect=0, **env):
    done = subprocess.run(
        [CASEWRIGHT, "manage", *map(str, arguments)],
        env={**clean_environment(), "CASEWRIGHT_DATA": str(data), **env},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == expect and "Traceback" not in done.stderr, done.stderr
    return done.stderr if expect else done.stdout


def state(data, **env):
    return json.loads(manage(data, "shell", "-v0", "-c", STATE, **env))


def altered(backup, folder, statements):
    with zipfile.ZipFile(backup) as archive:
        archive.extractall(folder)
    with closing(sqlite3.connect(folder / "casewright.sqlite3")) as database:
        database.executescript(statements)
    return shutil.make_archive(str(folder), "zip", folder)


@pytest.fixture(scope="module")
def backup(tmp_path_factory):
    folder = tmp_path_factory.mktemp("backup")
    unpack(databases()[0], folder / "data")
    assert "opens every secret" in manage(folder / "data", "backup", folder / "shop.zip")
    assert sorted(path.name for path in folder.iterdir()) == ["data", "shop.zip"]
    assert (folder / "shop.zip").stat().st_mode & 0o777 == 0o600
    return folder / "shop.zip"


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_live_server_goes_back_to_a_moment_in_mid_run(kind, start_server, tmp_path, request):
    env = dict(DEFAULT_MODE)
    if kind == "postgresql":
        env["DATABASE_URL"] = request.getfixturevalue("postgres").new_database()
    server, file = start_server(env=env), tmp_path / "backup.zip"
    name = server.new_project(SHOP | shipping_table(500))

    def start():
        return "test-runs/" + server.api("POST", f"projects/{name}/test-runs")[1]["id"]

    # Runs are started for as long as the backup takes, so some are under way in it.
    runs = [start()]
    with subprocess.Popen([CASEWRIGHT, "manage", "backup", file], env=server.env) as backing_up:
        while backing_up.poll() is None:
            runs.append(start())
            eventually(lambda: server.api("GET", f"{runs[-2]}?results=false")[1]["finishedAt"])
    assert backing_up.returncode == 0
    later = server.new_project(SHOP)

    done = json.loads(server.manage("restore", str(file), "--json"))
    assert server.api("GET", f"projects/{later}")[0] == 404
    found = [run for status, run in (server.api("GET", each) for each in runs) if status == 200]
    assert done["interrupted"] == sum(run["status"] == "interrupted" for run in found)
    for run in found:
        assert run["status"] == "interrupted" or len(run["results"]) == 504
        assert run["counts"]["total"] == len(run["results"]) and not run["green"]
    again = start()
    eventually(lambda: server.api("GET", again)[1]["status"] == "finished")
    assert found and server.is_healthy()

    server.manage("restore", done["replaced"])
    assert server.api("GET", f"projects/{later}")[0] == 200


def test_a_dataset_and_its_back_test_move_to_postgresql(start_server, postgres, tmp_path):
    lender, file = ServedLender(start_server(env=DEFAULT_MODE)), tmp_path / "backup.zip"
    dataset = lender.upload(2500)
    earlier = lender.start(dataset)
    lender.assert_finishes_whole(earlier, 2500)
    lender.server.manage("backup", str(file))
    lender.server = start_server(env=DEFAULT_MODE | {"DATABASE_URL": postgres.new_database()})
    lender.server.manage("restore", str(file))
    for backtest in earlier, lender.start(dataset, split="region"):
        lender.assert_finishes_whole(backtest, 2500)


def test_it_moves_to_postgresql_and_back_with_its_secrets(backup, postgres, tmp_path):
    there = {"DATABASE_URL": postgres.new_database(), "CASEWRIGHT_SECRET_KEY": "another key" * 5}
    manage(tmp_path / "there", "restore", backup, "--keep-waiting", **there)
    assert state(tmp_path / "there", **there) == [SECRET, "waiting"]
    manage(tmp_path / "there", "backup", tmp_path / "moved.zip", **there)
    manage(tmp_path / "empty", "restore", tmp_path / "moved.zip")
    assert state(tmp_path / "empty") == [SECRET, "interrupted"]


def test_an_older_backup_is_migrated_and_a_damaged_database_set_aside(backup, tmp_path):
    older = altered(
        backup,
        tmp_path / "older",
        "DROP TABLE accounts_signinattempt;"
        "DELETE FROM django_migrations WHERE app = 'accounts' AND name > '0002'",
    )
    unpack(databases()[0], tmp_path / "data").write_bytes(b"no database" * 1000)
    done = json.loads(manage(tmp_path / "data", "restore", older, "--json"))
    assert Path(done["replaced"]).read_bytes().startswith(b"no database")
    assert state(tmp_path / "data")[0] == SECRET


def test_a_bad_file_changes_nothing(backup, tmp_path):
    database = unpack(databases()[0], tmp_path / "data")
    before, whole = database.read_bytes(), backup.read_bytes()
    middle = len(whole) // 2
    (tmp_path / "flipped").write_bytes(whole[:middle] + bytes(9) + whole[middle + 9 :])
    newer = "INSERT INTO django_migrations (app, name, applied) VALUES ('runs', '9999_x', '')"
    for file, fault in {
        tmp_path / "flipped": "is damaged",
        tmp_path / "absent": "No such file",
        altered(backup, tmp_path / "newer", newer): "Upgrade first",
        altered(backup, tmp_path / "torn", "DELETE FROM runs_target"): "is damaged",
    }.items():
        assert fault in manage(database.parent, "restore", file, expect=3)
    assert "the server's own" in manage(database.parent, "backup", database, expect=3)
    assert database.read_bytes() == before


def test_a_restore_that_fails_halfway_is_rolled_back(backup, tmp_path):
    data = unpack(databases()[0], tmp_path / "data").parent
    halved = altered(
        backup, tmp_path / "halved", "DELETE FROM projects_secret; DROP TABLE runs_chatturn"
    )
    assert "Nothing was restored" in manage(data, "restore", halved, expect=3)
    assert state(data) == [SECRET, "waiting"]
