import os
import zipfile
from xml.etree import ElementTree

import pytest

from tests.fixtures.shop import CASES, RULES, SHOP


@pytest.fixture(autouse=True)
def uploaded(signed_in, command, folder):
    command("upload", folder)


@pytest.mark.scaled
def test_a_remote_run_reports_what_a_local_one_does(command, folder, server):
    def essence(run):
        keys = ("automation", "caseId", "file", "line", "verdict", "message", "rows")
        return run["counts"], [[each[key] for key in keys] for each in run["results"]]

    remote = command("test", folder, "--remote", "--json", expect=1)
    assert essence(remote) == essence(command("test", folder, "--json", expect=1))
    assert remote["url"] == f"{server.url}/runs/{remote['id']}"


def test_a_person_is_shown_the_failure_and_the_link(command, folder, server):
    shown = command("test", folder, "--remote", expect=1)
    assert f"{CASES}:16" in shown and f"{server.url}/runs/" in shown


def test_the_path_and_the_filters_choose_the_cases(command, folder):
    def ran(*arguments, expect):
        run = command("test", *arguments, "--remote", "--json", expect=expect)
        return [each["caseId"] for each in run["results"]]

    assert ran(folder / "rulesets/shipping", expect=0) == ["light"]
    assert ran(folder / CASES, expect=1) == ["gold", "basic", "wrong"]
    assert ran(folder, "--tag", "smoke", expect=0) == ["gold"]
    assert ran(folder, "--tag", "smoke", "--suite", "fees", expect=2) == []


def test_the_servers_cases_are_listed_as_a_folders_are(command, folder):
    listing = ["test", folder, "--list-cases", "--suite", "tiers", "--json"]
    assert command(*listing, "--remote") == command(*listing)


def test_it_is_the_servers_draft_that_runs(command, folder, edit_on_server):
    edit_on_server({CASES: SHOP[CASES].decode().replace("25", "20")})
    assert command("test", folder, "--remote", "--json")["green"]
    edit_on_server({RULES: "rulez: []\n"})
    assert command("test", folder, "--remote", "--json", expect=3)["problems"]


def test_changes_that_were_not_uploaded_are_pointed_out(command, folder):
    assert "without the changes" not in command("test", folder, "--remote", expect=1)
    (folder / CASES).unlink()
    assert "without the changes" in command("test", folder, "--remote", expect=1)


def test_a_report_can_go_into_a_pipe(command, folder, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        command("test", folder, "--remote", "--junit", pipe, expect=1)
        assert pipe.is_fifo() and b"<testcase" in reader.read()


def test_junit_and_the_bundle_are_fetched(command, folder, tmp_path):
    junit, bundle = tmp_path / "out/junit.xml", tmp_path / "run.zip"
    command("test", folder, "--remote", "--junit", junit, "--bundle", bundle, expect=1)
    assert len(ElementTree.parse(junit).findall(".//testcase")) == 4
    assert any(name.endswith(RULES) for name in zipfile.ZipFile(bundle).namelist())
