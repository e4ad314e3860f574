import shutil

import pytest

from tests.fixtures.shop import CASES, RULES, SHIPPING_RULES


@pytest.fixture(autouse=True)
def uploaded(signed_in, command, folder):
    command("upload", folder)


@pytest.fixture
def demand(server, name):
    def patch(**settings):
        assert server.api("PATCH", f"projects/{name}", settings)[0] == 200

    return patch


def change(file, old, new):
    file.write_text(file.read_text().replace(old, new))


def codes(answer):
    return [(each.get("automation"), each["code"]) for each in answer["reasons"]]


def test_a_project_publishes_what_is_proven_and_says_why_not_the_rest(command, folder):
    assert "not-run: discount" in command("publish", folder / "rulesets/discount", expect=1)
    run = command("test", folder, "--remote", "--json", expect=1)
    answer = command("publish", folder, "--json", expect=1)
    assert codes(answer) == [("discount", "not-green")]
    (version,) = answer["versions"]
    assert (version["automation"], version["certifyingRunId"]) == ("shipping", run["id"])
    assert "Left out, as never published: discount" in command("release", folder)


def test_red_content_takes_a_confirmation_where_tests_are_not_required(command, folder, demand):
    demand(requireTests=False)
    command("test", folder, "--remote", expect=1)
    refusal = command("publish", folder, expect=1)
    assert "red: discount is red: 1 failed" in refusal and "--confirm-red" in refusal
    versions = command("publish", folder, "--confirm-red", "--json")["versions"]
    recorded = [(each["red"], each["redConfirmedBy"]) for each in versions]
    assert recorded == [("discount is red: 1 failed.", "admin"), (None, None)]
    assert "discount, version 1, published red" in command("release", folder)
    assert "published red: discount" in command("promote", folder, "--env", "dev")


def test_nobody_publishes_what_they_have_not_seen(command, folder, name, edit_on_server, demand):
    demand(requireTests=False)
    edit_on_server({RULES: (folder / RULES).read_text().replace("0.1", "0.9")})
    for path in folder, folder / "rulesets/discount":
        answer = command("publish", path, "--json", expect=1)
        assert (answer["versions"], codes(answer)) == ([], [(None, "changed")])
        assert answer["differences"] == [{"path": RULES, "change": "changed"}]
    assert RULES in command("publish", folder, "--ask-review", expect=1)
    assert "shipping is published as version 1" in command("publish", folder / SHIPPING_RULES)

    command("download", name, folder)
    assert len(command("publish", folder / "rulesets", "--json")["versions"]) == 2
    change(folder / CASES, "equals: 25", "equals: 180")
    assert CASES in command("publish", folder / "rulesets/discount", expect=1)


def test_asking_for_a_review_prints_its_link_and_publishes_nothing(command, folder, server, demand):
    demand(requireTests=False)
    command("publish", folder / "rulesets/shipping")
    demand(requireApproval=True)
    assert "--ask-review" in command("publish", folder, expect=1)
    (review,) = command("publish", folder, "--ask-review", "--note", "A tenth", "--json")["reviews"]
    assert (review["automation"], review["note"]) == ("discount", "A tenth")
    assert f"{server.url}/reviews/{review['id']}" in command("publish", folder, "--ask-review")
    assert command("release", folder, "--json")["leftOut"] == ["discount"]


def test_release_promote_test_and_roll_back(command, folder, server, demand):
    demand(requireTests=False)
    assert "no release yet" in command("promote", folder, "--env", "dev", expect=3)
    assert "Nothing is released" in command("test", folder, "--remote", "--released", expect=3)
    command("publish", folder)
    assert command("release", folder, "--json")["versions"] == {"discount": 1, "shipping": 1}
    assert "out-of-order" in command("promote", folder, "--env", "tst", expect=1)
    assert "dev serves release 1" in command("promote", folder, "--env", "dev")

    change(folder / CASES, "equals: 25", "equals: 20")
    command("upload", folder)
    command("test", folder, "--remote")
    told = command("test", folder, "--remote", "--released", "--env", "dev", expect=1)
    assert "release 1" in told and "--released" in told

    for step in ["publish"], ["release"], ["promote", "--env", "dev"]:
        command(*step, folder)
    assert command("test", folder, "--remote", "--released", "--json")["release"] == 2
    assert "rolled back to release 1" in command("promote", folder, "--env", "dev", "--release", 1)

    demand(environments={"tst": {"requireApproval": True}})
    refused = command("promote", folder, "--env", "tst", "--json", expect=1)
    assert codes(refused) == [(None, "needs-approval")]
    assert f"{server.url}/reviews/" in command("promote", folder, "--env", "tst", "--ask-review")


def test_wrong_usage_cannot_start(command, folder):
    assert "needs --remote" in command("test", folder, "--released", expect=3)
    command("test", folder, "--remote", "--released", "--list-cases", expect=3)
    assert "no release 7" in command("promote", folder, "--env", "dev", "--release", 7, expect=3)
    (folder / "notes").mkdir()
    assert "is in no automation" in command("publish", folder / "notes", expect=3)
    change(folder / RULES, "total * 0.1", "total *")
    assert command("publish", folder, "--json", expect=3)["problems"]


def test_a_fresh_checkout_is_told_that_the_draft_is_not_its_own(command, folder):
    shutil.rmtree(folder / ".casewright")
    shipping = folder / "rulesets/shipping"
    assert "without the changes" not in command("test", shipping, "--remote")
    change(folder / SHIPPING_RULES, "* 2", "* 3")
    assert "without the changes" in command("test", shipping, "--remote")


def test_a_removal_on_the_server_is_drift_too(command, folder, name, edit_on_server):
    edit_on_server({CASES: None})
    refused = command("upload", folder, "--dry-run", "--json", expect=1)
    assert refused["drift"] == [{"path": CASES, "change": "removed"}]
    change(folder / CASES, "equals: 25", "equals: 20")
    assert command("download", name, folder, "--json", expect=1)["conflicts"] == [CASES]
    assert (folder / CASES).exists()


def test_publishing_straight_after_a_green_run_waits_for_verify(command, folder):
    rules = folder / SHIPPING_RULES
    dead = "rules:\n  - {name: dead, when: {expr: 1 > 2}, then: [{warn: Never}]}\n"
    change(rules, "rules:\n", dead)
    command("upload", folder)
    command("test", rules.parent, "--remote")
    refusal = command("publish", rules, expect=1)
    assert "verify-error: Verify finds 1 error in shipping" in refusal
    assert "`casewright verify` shows each error" in refusal
