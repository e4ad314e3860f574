import pytest

FLAWED = """
inputs: {n: {type: Number, min: 0}}
rules:
  - {name: negative, when: {key: n, lessThan: 0}, then: [{warn: x}]}
  - {name: one, when: {key: n, greaterThan: 1}, then: [{set: {x: 1}}]}
  - {name: two, when: {key: n, greaterThan: 2}, then: [{set: {x: 2}}]}
"""


@pytest.fixture
def flawed(desk):
    (desk / "rulesets/flawed").mkdir()
    (desk / "rulesets/flawed/ruleset.yaml").write_text(FLAWED)
    return desk / "rulesets/flawed"


def test_the_example_has_no_errors(cli, desk):
    done = cli("verify", "--json")
    assert done.code == 0
    assert [each for each in done.json["findings"] if each["severity"] == "error"] == []


def test_an_error_fails_and_says_where(cli, flawed):
    done = cli("verify", flawed)
    assert done.code == 1
    assert "error never-fires  rulesets/flawed/ruleset.yaml:4" in done.out
    assert "Input: {n: 3}" in done.out
    assert "1 error, 2 warnings in 1 automation. Score 7 of 10." in done.out


def test_a_folder_of_one_kind_leaves_out_the_others(cli, flawed):
    assert cli("verify", "actions").code == 0
    assert cli("verify", "rulesets").code == 1


def test_problems_come_before_findings(cli, flawed):
    (flawed / "ruleset.yaml").write_text("rulez: []")
    done = cli("verify", "--json")
    assert (done.code, list(done.json)) == (3, ["problems"])


def test_what_was_not_checked_is_said(cli, flawed):
    (flawed / "ruleset.yaml").write_text("rules: [{name: a, then: [{set: {items.0.x: 1}}]}]")
    out = cli("verify", flawed).out
    assert "? not checked  rulesets/flawed/ruleset.yaml:1" in out
    assert "and 1 not checked. Score 9 of 10." in out
    assert cli("verify", flawed, "--json").json["unchecked"][0]["subject"] == "flawed"
