import json
import subprocess
import sys

POLICY = "rulesets/refund-policy"


def test_the_example_is_proved_the_same_in_any_process_and_nothing_is_written(cli, desk):
    before = sorted(desk.rglob("*"))
    words = ["safety", POLICY, "--examples", "20", "--seed", "7", "--json"]
    command = [sys.executable, "-m", "workbench.cli", *words]
    done = subprocess.run(command, capture_output=True, check=True)
    report = json.loads(done.stdout)
    assert [each["status"] for each in report["checks"] if each["isInvariant"]] == ["proved"] * 2
    assert sorted(desk.rglob("*")) == before
    assert cli(*words).json == report


def test_a_broken_invariant_exits_with_1_and_shows_a_case(cli, desk):
    file = desk / POLICY / "ruleset.yaml"
    file.write_text(file.read_text().replace("greaterOrEqual: 30", "greaterOrEqual: 60"))
    done = cli("safety", POLICY, "--examples", "20", "--seed", "7")
    assert done.code == 1
    assert "caseId: safety-no-refund-for-a-late-change-of-mind" in done.out
    assert f"casewright safety {POLICY} --examples 20 --seed 7" in done.out


def test_an_unmet_obligation_exits_with_2(cli, desk):
    (desk / "actions/refund-order/tests/request.yaml").unlink()
    done = cli("safety", "actions")
    assert done.code == 2
    assert "Add a case under actions/refund-order/tests." in done.out
    assert "refund-policy" not in done.out
    assert cli("safety", "--examples", "0").code == 3
