import pytest

REFUNDS = "rulesets/refund-policy"
RETURN = '{"orderId": "A", "total": %s, "daysSinceDelivery": 20, "reason": "changed-mind", "tier": "basic"}'


def test_run_gives_the_observation_with_exact_numbers(cli, desk):
    done = cli("run", REFUNDS, "--input", RETURN % "100.000000000000000000000001", "--json")
    assert (done.code, done.json["context"]["refund"], done.json["trace"][0]["rule"]) == (
        0,
        90,
        "too-late",
    )
    assert '"total":100.000000000000000000000001' in done.out
    assert "refund = 90  ← our-fault" in cli("run", REFUNDS, "--input", RETURN % 100).out


def test_run_as_of(cli, desk):
    words = ("run", "rulesets/goodwill", "--input", '{"reason": "damaged"}', "--json", "--as-of")
    assert [
        cli(*words, day).json["context"]["voucher"] for day in ("2026-01-31", "2026-02-01")
    ] == [20, 10]


def test_a_missing_mock_is_named_and_the_run_can_then_be_saved(cli, desk):
    words = ("run", REFUNDS, "--input", RETURN % 900, "--save-as", "large")
    done = cli(*words)
    assert (done.code, '--mock \'{human: "manager-review"' in done.out) == (1, True)
    assert not (desk / REFUNDS / "tests/saved.yaml").exists()
    words += ("--mock", "{human: manager-review, outputs: {approved: true}}")
    assert cli(*words).code == 0
    assert cli("test", "--case", "large").code == 0
    assert "is taken" in cli(*words).out


def test_what_if_shows_the_changes_and_leaves_the_case_alone(cli, desk):
    file = desk / REFUNDS / "tests/fees.csv"
    before = file.read_bytes()
    words = ("what-if", "--case", "gold-pays-no-fee", "--set", "tier=basic", "--set", "orderId=007")
    answer = cli(*words, "--json").json
    assert {"path": "context.refund", "before": 100, "after": 90} in answer["changes"]
    assert (answer["baseline"]["context"]["tier"], answer["modified"]["context"]["orderId"]) == (
        "gold",
        "007",
    )
    assert "assertions[0]: pass → fail" in cli(*words, "--save-as", "basic").out
    assert (file.read_bytes(), cli("test", "--case", "basic").code) == (before, 0)


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["run"], "Say which"),
        (["run", REFUNDS, "--input", "{total: 1}"], "not valid JSON"),
        (["run", REFUNDS, "--input", "[]"], "JSON object"),
        (["run", REFUNDS, "--input", "@nothing.json"], "nothing.json"),
        (["run", REFUNDS, "--input", '{"totl": 1}'], 'Did you mean "total"'),
        (["run", REFUNDS, "--as-of", "soon"], "2026-01-31"),
        (["what-if", "--case", "gold-pays-no-fe"], 'Did you mean "gold-pays-no-fee"'),
        (["what-if", "--case", "gold-pays-no-fee", "--set", "tier"], "KEY=VALUE"),
        (["what-if", "--case", "gold-pays-no-fee", "--set", "teir=gold"], 'Did you mean "tier"'),
        (["what-if", "--case", "gold-pays-no-fee", "--set", "total.x=1"], "not an object"),
    ],
)
def test_wrong_usage_says_what_to_do(cli, desk, words, said):
    done = cli(*words)
    assert (done.code, said in done.out + done.err) == (3, True), done


def test_run_says_a_message_to_an_assistant_and_export_writes_its_cases(cli, desk):
    script = "{model: [{call: refund-order, with: {orderId: A, amount: 1}}]}"
    words = (
        "run",
        "assistants/support",
        "--message",
        "Refund A",
        "--mock",
        script,
        "--role",
        "agent",
    )
    assert cli(*words, "--pin-inputs", "refund-order").code == 3
    saving = cli(*words, "--save-as", "asks", "--pin-inputs", "refund-order")
    assert "waiting: Approve refund-order" in saving.out
    saved = (desk / "assistants/support/tests/saved.yaml").read_text()
    assert "blocked: [refund-order]" in saved and "waiting.inputs" in saved
    assert cli("test", "--case", "asks").code == 0
    (file,) = cli("export", "assistants/support", "--out", "out", "--json").json["files"]
    assert "Refund A" in (desk / file).read_text()
    assert cli("export", REFUNDS).code == 3


def test_run_names_the_rule_beside_each_field_of_an_object_that_it_set(cli, tmp_path):
    folder = tmp_path / "shop/rulesets/fee"
    folder.mkdir(parents=True)
    (tmp_path / "shop/project.yaml").write_text("format: 1\nname: shop\n")
    (folder / "ruleset.yaml").write_text(
        "rules:\n  - name: flat\n    then:\n      - set: {fee: {value: {net: 5, tax: 1}}}\n"
    )
    out = cli("run", folder, "--input", '{"feeling": 1}').out
    assert "  feeling = 1\n  fee.net = 5  ← flat\n  fee.tax = 1  ← flat\n" in out
