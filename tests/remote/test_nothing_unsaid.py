"""What a green run would otherwise hide is said alike on a folder and on the server."""

from xml.etree import ElementTree

import pytest

from tests.fixtures.shop import UNSAID, UNUSED

SHIPPING = "rulesets/shipping"


@pytest.fixture(params=[[], ["--remote"]], ids=["folder", "server"])
def run_with(request, command, folder):
    if request.param:
        request.getfixturevalue("signed_in")

    def run(files, path, *flags, expect):
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        if request.param:
            command("upload", folder)
        return command("test", folder / path, *request.param, *flags, expect=expect)

    return run


def test_warnings_and_automations_with_no_cases_are_in_every_report(run_with, tmp_path):
    shown = run_with(UNSAID, "", "--junit", tmp_path / "run.xml", expect=1)
    assert "passed payout / idle" in shown and f"warning: {UNUSED}" in shown
    assert "1 with warnings.\nNo cases, so not tested: bare.\n" in shown
    junit = ElementTree.parse(tmp_path / "run.xml")
    assert junit.find(".//testcase[@name='idle']/system-out").text == f"warning: {UNUSED}"
    assert [each.get("message") for each in junit.iter("skipped")] == ["bare has no cases."]
    run = run_with({}, "", "--json", expect=1)
    assert run["untested"] == ["bare"]
    assert [each["warnings"] for each in run["results"] if "warnings" in each] == [[UNUSED]]
    assert "untested" not in run_with({}, "", "--case", "idle", "--json", expect=0)


def test_a_case_file_with_no_case_keeps_the_run_from_being_green(run_with, tmp_path):
    blanks = {
        "comments.yaml": "# caseId: heavy\n# expected: {errors: false}\n",
        "deep/dividers.yml": "---\n---\n",
        "empty.yaml": "",
        "header.csv": "caseId,weight,expected.fee\n,,\n",
        "nothing.csv": "",
    }
    files = {f"{SHIPPING}/tests/{name}": text for name, text in blanks.items()}
    files[f"{SHIPPING}/tests/_defaults.yaml"] = "# none yet\n"
    run = run_with(files, SHIPPING, "--json", "--junit", tmp_path / "run.xml", expect=2)
    verdicts = {each["caseId"]: each["verdict"] for each in run["results"]}
    assert verdicts == dict.fromkeys(blanks, "incomplete") | {"light": "passed"}
    failures = [
        each.get("message") for each in ElementTree.parse(tmp_path / "run.xml").iter("failure")
    ]
    assert failures == ["This file has no case in it. Write one, or delete the file."] * 5
    assert len(run_with({}, SHIPPING, "--list-cases", "--json", expect=0)["cases"]) == 1


def test_a_case_file_with_no_case_shuts_the_gate(signed_in, command, folder, server, name):
    (blank := folder / SHIPPING / "tests/later.yaml").write_text("# to do\n")
    command("upload", folder)
    server.api("PATCH", f"projects/{name}", {"requireTests": True})
    command("test", folder / SHIPPING, "--remote", expect=2)
    assert "not-green" in command("publish", folder / SHIPPING, expect=1)
    blank.unlink()
    command("upload", folder)
    command("test", folder / SHIPPING, "--remote")
    command("publish", folder / SHIPPING)
