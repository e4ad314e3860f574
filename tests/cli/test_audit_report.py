import hashlib
import shutil

import pytest

from tests.fixtures.analyses import UNCAPPED
from tests.fixtures.audit import Paper
from tests.fixtures.shop import CASES, RULES, SHIPPING_RULES, SHOP
from workbench.audit_report import summary
from workbench.core.formats.hashing import content_hash
from workbench.core.formats.loading import load_project

GREEN = {CASES: SHOP[CASES].replace(b"25", b"20")}


@pytest.fixture
def shop(tmp_path):
    def write(*changes):
        files = {path: data for each in (SHOP, *changes) for path, data in each.items()}
        for path, data in files.items():
            file = tmp_path / "shop" / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data.encode() if isinstance(data, str) else data)
        return tmp_path / "shop"

    return write


@pytest.fixture
def export(cli, tmp_path):
    def run(path, *words, code):
        done = cli("export", path, "--format", "html", "--out", tmp_path / "r.html", *words)
        assert done.code == code, done
        return Paper((tmp_path / "r.html").read_bytes())

    return run


def test_a_green_folder_has_its_rules_results_and_hashes(shop, export, cli, tmp_path):
    paper = export(shop(GREEN), code=0)
    assert (
        "When tier is gold, set discount to total * 0.1. Otherwise set discount to 0." in paper.text
    )
    assert ["tier", "String", "required; one of gold, basic"] in paper.rows("#a1 .keys")
    gold = ["gold tiers", "Passed", 'tier "gold" total 100 discount was 10']
    assert gold in paper.rows("#a1 .cases")
    assert paper.standing("discount")["Tests"] == ("good", "3 passed")
    assert paper.standing("discount")["Safety"] == ("good", "5 built-in checks proved")
    for said in "No back-test was made of this content", "A folder has no approvals":
        assert said in paper.text
    files = SHOP | GREEN
    listed = {f"{hashlib.sha256(data).hexdigest()}  {path}" for path, data in files.items()}
    assert set(paper.soup.select_one("#checksums").get_text().splitlines()) == listed
    hashed = content_hash(load_project(files), files, "discount")
    answer = cli("export", tmp_path / "shop", "--format", "html", "--out", tmp_path, "--json").json
    assert hashed in paper.of("#a1") and answer["contentHashes"]["discount"] == hashed
    assert answer["files"] == [str(tmp_path / "shop-audit.html")]


def test_a_failed_case_comes_first_and_makes_it_red(shop, export):
    paper = export(shop(), code=1)
    assert paper.of("#conclusion") == "Something failed"
    assert paper.standing("discount")["Tests"] == ("failed", "2 passed · 1 failed")
    name, verdict, found = paper.rows("#a1 .cases")[0]
    assert (name, verdict) == ("wrong tiers", "Failed") and "was 20, expected 25" in found


@pytest.mark.parametrize(
    ("change", "column", "mark", "code"),
    [
        ({CASES: SHOP[CASES] + b"skip: not agreed yet\n"}, "Tests", "unproven", 2),
        ({CASES: b"caseId: bare\ninput: {context: {tier: gold}}\n"}, "Tests", "unproven", 2),
        (UNCAPPED, "Safety", "failed", 1),
        (
            {
                RULES: SHOP[RULES]
                + b"  - {name: dead, when: {key: total, lessThan: -1}, then: []}\n"
            },
            "Verify",
            "failed",
            1,
        ),
    ],
)
def test_nothing_short_of_proof_is_green(shop, export, change, column, mark, code):
    paper = export(shop(GREEN, change) / "rulesets/discount", code=code)
    assert paper.standing("discount")[column][0] == paper.conclusion == mark


def test_a_rule_set_without_cases_is_not_green(shop, export):
    paper = export(shop(GREEN, {"rulesets/bare/ruleset.yaml": "rules: []\n"}), code=2)
    assert paper.standing("bare")["Tests"] == ("unproven", "No cases")


def test_an_assistant_that_was_only_scripted_says_so_on_the_first_page(shop, export):
    folder = shop(
        {
            "assistants/greeter/assistant.yaml": "{connection: model, instructions: Greet.}",
            "project.yaml": "name: shop\nenvironments: {dev: {connections: {model: "
            "{type: openai, url: 'http://127.0.0.1:9/v1', model: m}}}}",
            "assistants/greeter/tests/a.yaml": "{caseId: hi, input: {message: Hi}, "
            "mocks: [{model: [{reply: Hello}]}], expected: {contains: [Hello]}}",
        }
    )
    paper = export(folder / "assistants/greeter", code=0)
    assert paper.standing("greeter")["Tests"] == ("noted", "1 passed, none with the real model")


def test_only_tests_can_make_a_conclusion_green():
    fine = summary.Assessment(summary.Tone.PLAIN, "")
    assert summary.conclusion_of([summary.SummaryLine(*[fine] * 5, ())]).tone == "unproven"


def test_every_part_of_a_rule_set_is_there(shop, export):
    columns = [f"k{n}" for n in range(14)]
    rules = (
        "inputs: {weight: {type: Number, min: 0, required: true}}\n"
        "outputs: {fee: {type: Number, description: In euros}}\n"
        "assume: [{name: light, that: weight < 1000}]\n"
        "invariants: [{name: free-of-ids, expected: {prohibited: context.weight}, when: {key: weight, equals: 0}}]\n"
        "rules:\n"
        "  - {name: old, enabled: false, then: [{human: boss, prompt: Fine?, timeout: 2 days}]}\n"
        "  - {name: heavy, when: {condition: big}, then: [{do: dear}]}\n"
        "  - {name: rate, priority: 5, then: [{lookup: fees.csv, hit: unique}, {run: discount}]}\n"
    )
    table = f"weight,set.fee,{','.join(f'set.{each}' for each in columns)},Notes\n"
    table += f"<= 2,3,{'1,' * 14}small\n> 2,9,{'2,' * 14}\n"
    folder = shop(
        {SHIPPING_RULES: rules, "rulesets/shipping/fees.csv": table},
        {"conditions.yaml": "big: {key: weight, greaterThan: 50}\n"},
        {"action-sets.yaml": "dear: [{set: {fee: 99}}]\n"},
    )
    paper = export(folder / "rulesets/shipping", code=1)
    names = [each.get_text() for each in paper.soup.select("#a2 .numbered b")]
    assert names == ["rate", "old", "heavy"]
    for said in (
        "The rule rate uses the only match (hit policy: unique).",
        "It is switched off",
        'a person is asked "Fine?" and answers with any keys, within 2 days',
        "Assumes weight < 1000.",
        "context.weight is missing, false or empty",
        "True when weight is more than 50.",
        "Steps: set fee to 99.",
    ):
        assert said in paper.text
    assert ["fee", "Number", "In euros"] in paper.rows("#a2 .keys")
    left, _, right, _ = paper.rows(".grid")
    assert left + right[1:] == ["2", "<= 2", "3", *["1"] * 14, "small"]
    assert paper.standing("discount")["Tests"] == ("plain", "Not examined")


def test_a_back_test_gives_its_figures_and_no_row(shop, export, tmp_path):
    old = shutil.copytree(shop(GREEN), tmp_path / "old")
    (old / RULES).write_bytes(SHOP[RULES].replace(b"0.1", b"0.3"))
    rows = "name,tier,total\n" + "".join(f"Person {n},gold,100\n" for n in range(12))
    (file := tmp_path / "year.csv").write_text(rows)
    asked = "--rows", file, "--against", old, "--sum", "discount", "--split", "name"
    paper = export(tmp_path / "shop/rulesets/discount", *asked, code=0)
    assert paper.standing("discount")["Back-test"] == ("plain", "12 of 12 differ")
    assert paper.rows(".sums")[0][:3] == ["discount", "360", "120"]
    assert "Person" not in paper.text
    file.write_text(f"{rows}Somebody,platinum?,lots\n")
    paper = export(tmp_path / "shop/rulesets/discount", *asked, code=2)
    assert "1 cannot be told" in paper.of("#summary") and "platinum" not in paper.text


def test_users_text_stays_text(shop, export):
    text = "</style><script>x()</script><img src=x>{{ style }}"
    folder = shop(
        {
            SHIPPING_RULES: f"description: '{text}'\nrules: [{{name: r, then: [{{lookup: t.csv}}, {{warn: '{text}'}}]}}]",
            "rulesets/shipping/t.csv": f"weight,set.fee,Notes\n-,3,{text}\n",
            "rulesets/shipping/tests/x.yaml": f"caseId: x\nskip: '{text}'\nexpected: {{errors: false}}\n",
        }
    )
    paper = export(folder, code=1)
    for part in ".prose", ".sentence", ".grid", ".cases":
        assert text in paper.of(part)
    assert not paper.soup.select("script, img, link, [src], [style], [href]:not([href^='#'])")
    assert all(paper.soup.select(each["href"]) for each in paper.soup.select("[href]"))


def test_a_secret_input_is_nowhere_in_it(shop, export, tmp_path):
    card = "4111222233334444"
    folder = shop(
        {
            SHIPPING_RULES: (
                "inputs: {weight: {type: Number}, card: {type: String, secret: true, required: true}}\n"
                "rules: [{name: r, then: [{set: {kept: {key: card}, fee: {key: weight}}}]}]\n"
                "invariants: [{name: forgets, expected: {assertions: [{key: kept, equals: none}]}}]\n"
            ),
            "rulesets/shipping/tests/fees.csv": f"caseId,weight,card,expected.kept\na,1,{card},{card}\n",
        }
    )
    paper = export(folder / "rulesets/shipping", code=1)
    (check,) = (row for row in paper.rows(".checks") if row[1] == "Broken")
    assert "••••••" in check[2] and "••••••" in paper.of(".cases")
    assert card not in (tmp_path / "r.html").read_text()


def test_it_starts_nothing_that_test_would_not(shop, export, cli, marker, tmp_path):
    marked = marker.files()
    folder = shop({p: marked[p] for p in marked if not p.startswith("assistants/")})
    seen = marker.remote.seen
    for path in "actions/post", "actions/touch", "rulesets/caller":
        seen.clear()
        cli("test", folder / path)
        by_test = len(seen)
        seen.clear()
        cli("export", folder / path, "--format", "html", "--out", tmp_path)
        assert len(seen) == by_test
    paper = export(folder / "actions/touch", code=2)
    assert paper.standing("touch")["Tests"] == ("good", "1 passed")
    assert "An export starts no script" in paper.text


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([CASES, "--format", "html"], "Give its folder"),
        (["--format", "html", "--out", RULES], "ends in .html"),
        (["--format", "html", "--out", "actions/pay/r.html"], "part of the content"),
        (["--format", "html", "--env", "prod"], 'no environment "prod"'),
        (["--format", "html", "--release", "1", "--env", "dev"], "Leave out --env"),
        (["rulesets/discount", "--format", "html", "--rows", "r.csv"], "--against"),
        (["actions/pay", "--format", "html", "--rows", "r.csv"], "Give a rule set's folder"),
        (["--format", "html", "--sum", "fee"], "--sum is for a back-test"),
        (["--release", "1"], "--release goes with --format html"),
    ],
)
def test_what_is_refused(shop, cli, monkeypatch, words, message):
    monkeypatch.chdir(folder := shop({"actions/pay/action.yaml": "tier: soft\n"}))
    done = cli("export", *words)
    assert done.code == 3 and message in done.out
    assert not list(folder.rglob("*.html")) and (folder / RULES).read_bytes() == SHOP[RULES]
