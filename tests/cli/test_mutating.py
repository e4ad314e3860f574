import pytest

GENERATED = "rulesets/refund-policy/tests/generated.yaml"


@pytest.mark.parametrize("example", ["support-desk", "starter"])
def test_generated_cases_pass_and_leave_no_survivor(cli, tmp_path, example):
    root = tmp_path / "p"
    cli("init", root, "--example", example)
    if example == "starter":
        (root / "rulesets/delivery-fee/tests/price-list.csv").unlink()
        (root / "rulesets/delivery-fee/tests/fees.yaml").unlink()
    before = cli("mutate", root, "--json")
    assert before.code == 2
    assert before.json["total"] == before.json["killed"] + len(before.json["survivors"])
    assert all(s["message"].startswith("No test notices if ") for s in before.json["survivors"])

    cases = cli("generate", root, "--write", "--json").json["cases"]
    assert cli("validate", root, "--json").json == {"problems": []}
    run = cli("test", root, "--suite", "generated", "--json").json
    assert run["green"]
    assert run["counts"]["passed"] == len(cases)

    after = cli("mutate", root, "--json")
    assert (after.code, after.json["survivors"]) == (0, [])
    assert cli("generate", root, "--write", "--json").json == {"cases": [], "written": []}


def test_it_says_which_cases_were_left_out(cli, desk):
    out = cli("mutate", "rulesets/refund-policy").out
    assert "Left out 1 of the 11 cases of refund-policy: day-30-is-still-in-time" in out
    assert "casewright generate rulesets/refund-policy --write" in out


def test_generate_writes_only_when_asked_and_keeps_what_people_changed(cli, desk):
    path = desk / GENERATED
    assert "caseId: " in cli("generate", "rulesets/refund-policy").out
    assert not path.exists()
    cli("generate", "rulesets/refund-policy", "--write")
    first, *middle, _ = path.read_text().split("---\n")
    edited = "---\n".join([f"# Wrong?\nskip: ask finance\n{first}", *middle])
    path.write_text(edited)
    added = cli("generate", "rulesets/refund-policy", "--write", "--json").json["cases"]
    assert len(added) == 1
    assert path.read_text().startswith(edited)
    assert cli("validate").code == 0


def test_an_assistant_has_only_tool_coverage(cli, desk):
    mutated = cli("mutate", "assistants/support", "--json").json
    tested = cli("test", "assistants/support", "--coverage", "--json").json
    (own,) = mutated["coverage"]
    assert own in tested["coverage"]
    assert 0 < own["toolsCalled"] == own["tools"] - len(own["gaps"])
    assert mutated["total"] == 0
    assert "tools called" in cli("test", "--coverage").out
    assert cli("generate", "assistants/support").code == 3
