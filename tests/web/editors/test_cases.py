import pytest

from tests.fixtures.shop import CASES, shipping_table
from workbench.apps.runs.services.start_run import start_run
from workbench.core.yaml.outline import read

FEES = "rulesets/shipping/tests/fees.csv"
ODD = """\
# A case with everything
caseId: odd
asOf: 2026-01-15T09:00:00Z
metadata: {ticket: 7}
input:
  context:
    tier: {DataType: String, Value: gold}   # typed
    total: 1.10
    order.code: 00170
mocks:
  - {human: review, outputs: {ok: true}}  # first
expected:
  assertions: {key: discount, greaterThan: 0}
  rules: {matched: gold-customer}
  facts: {errors: [], context.discount: {lessThan: 5}}
  records: {}
"""


@pytest.fixture
def case(editor):
    return lambda name, **more: editor(tab="tests", case=name, **more)


def test_a_case_is_written_in_the_form_and_passes(editor, files, owner, project, work):
    form = editor(tab="tests", new=1)
    form["f.caseId:value"] = "gold-fifty"
    form["f.tags:value"] = "smoke, gold"
    form.give("tier", "gold")
    form.give("total", "50")
    form.do("f.expected.assertions:add")
    form["f.expected.assertions.0.key:value"] = "discount"
    form["f.expected.assertions.0:value"] = "5"
    form.do("f.expected.rules.matched:add")
    form.choose("f.expected.rules.matched.0:value", "gold-customer")
    form.save()
    assert files["rulesets/discount/tests/cases.yaml"] == (
        "caseId: gold-fifty\n"
        "tags: [smoke, gold]\n"
        "input:\n"
        "  context: {tier: gold, total: 50}\n"
        "expected:\n"
        "  assertions:\n"
        "    - {key: discount, equals: 5}\n"
        "  rules: {matched: [gold-customer]}\n"
    )
    run = start_run(owner, project)
    work()
    assert run.results.get(case_id="gold-fifty").verdict == "passed"


def test_two_new_cases_saved_at_once_are_both_kept(editor, files, teammate):
    forms = [editor(tab="tests", new=1), editor(tab="tests", new=1, actor=teammate)]
    for name, form in zip(("one", "two"), forms, strict=True):
        form["f.caseId:value"], form["suite"] = name, "tiers"
        form.save()
    assert files[CASES].endswith("---\ncaseId: one\n---\ncaseId: two\n")


@pytest.mark.parametrize(("field", "text"), [("f.caseId:value", "gold"), ("suite", "../x")])
def test_a_taken_name_or_a_bad_suite_is_refused(editor, files, field, text):
    revision, form = files.revision, editor(tab="tests", new=1)
    form["f.caseId:value"] = "fresh"
    form[field] = text
    response = form.do("save")
    assert response.status_code == 400 and text in response.content.decode()
    assert files.revision == revision


def test_only_what_was_changed_in_the_form_is_rewritten(case, files):
    files[CASES] = before = f"{ODD}---\n{files[CASES]}"
    revision, form = files.revision, case("odd")
    assert form["f.metadata:value"] == "ticket: 7" and "YAML: records" in form.html
    form.save()
    assert files.revision == revision
    form.give("total", "2.50")
    form["f.caseId:value"] = "renamed"
    form.save()
    assert files[CASES] == before.replace("1.10", "2.50").replace("Id: odd", "Id: renamed")


def test_a_declared_string_shows_its_zeros(case, files):
    files["rulesets/discount/ruleset.yaml"] = "inputs: {code: {type: String}}\nrules: []\n"
    files[CASES] = "caseId: zeros\ninput: {context: {code: 00170}}\n"
    assert ["case.input.text", "00170"] in case("zeros").pairs


def test_every_button_of_the_case_form_gives_a_form_again(case, files):
    files[CASES] = ODD
    form = case("odd")
    start, commands = form.pairs, form.commands
    for command in commands:
        form.pairs, form.commands = [list(pair) for pair in start], commands
        assert form.do(command).status_code == 200, command
        assert "can only be edited as text" not in form.html
        assert "order.code: 00170" in form["draft"]


def test_what_the_defaults_give_is_shown_and_not_copied(case, files):
    files["rulesets/discount/tests/_defaults.yaml"] = (
        "input: {context: {tier: basic, region: north}}"
    )
    form = case("gold")
    assert "<dd>north</dd>" in form.html and "<s>basic</s>" in form.html
    form["f.skip:value"] = "later"
    form.save()
    assert "skip: later" in files[CASES] and "north" not in files[CASES]


def test_a_case_of_several_steps_keeps_them(case, files):
    files[CASES] = before = (
        "caseId: two\nsteps:\n  - input: {context: {tier: gold}}\n    expected: {errors: false}\n"
    )
    form = case("two")
    form.choose("f.steps.0.expected.errors:value", "true")
    form.save()
    assert files[CASES] == before.replace("false", "true")


def test_a_case_gets_another_step_with_inputs_of_its_own(case, files, press_every_button):
    files[CASES] = (
        "caseId: two\ninput:\n  context: {tier: gold, total: 1.10}  # first\n"
        "mocks: [{human: review}]\nexpected: {errors: false}\n"
    )
    form = case("two")
    form.do("f.steps:add")
    form.give("tier", "basic", "step1")
    form.give("total", "2.50", "step0")
    form.save()
    assert "{tier: gold, total: 2.50}  # first" in files[CASES]
    assert read(files[CASES])["steps"][1] == {"input": {"context": {"tier": "basic"}}}
    assert read(files[CASES])["mocks"] == [{"human": "review"}]
    form.give("tier", "", "step1")
    form.save()
    assert read(files[CASES])["steps"][1] == {}
    press_every_button(form)


def test_defaults_are_begun_in_a_form_and_a_case_opts_out(editor, case, files):
    path = "rulesets/discount/tests/_defaults.yaml"
    assert "f.useDefaults:value" not in dict(case("gold").pairs)
    form = editor(tab="tests", file=path)
    form["f.tags:value"], form["case.as-of"] = "nightly", "2026-03-02T10:00"
    form.give("tier", "basic")
    form.save()
    assert read(files[path]) == read(
        "{tags: [nightly], asOf: '2026-03-02T10:00:00', input: {context: {tier: basic}}}"
    )
    form = case("gold")
    assert "Inherited" in form.html
    form.choose("f.useDefaults:value", "on")
    form.save()
    assert "Inherited" not in form.html and "useDefaults: false" in files[CASES]
    assert files.problems == []


def test_a_new_case_is_never_added_to_the_defaults(editor, files):
    files["rulesets/discount/tests/_defaults.yaml"] = "tags: [nightly]\n"
    form = editor(tab="tests", new=1)
    form["f.caseId:value"], form["suite"] = "fresh", "_defaults"
    assert form.do("save").status_code == 400


def test_a_case_is_duplicated_beside_itself_and_deleted(case, files):
    before = files[CASES]
    assert "case=basic-copy" in case("basic").post("duplicate-case")["HX-Trigger"]
    assert files[CASES].split("---\n")[2] == before.split("---\n")[1].replace(
        "Id: basic", "Id: basic-copy"
    )
    assert case("basic-copy").post("delete-case").status_code == 204
    assert files[CASES] == before


def test_the_list_is_paged_and_filters_by_tag(editor, files):
    for path, data in shipping_table(120).items():
        files[path] = data.decode()
    html = editor("shipping", tab="tests", page=3).html
    assert html.count('class="case-link') == 21 and "101–121 of 121" in html
    assert editor(tab="tests", tag="smoke").html.count('class="case-link') == 1


def test_a_case_of_a_table_opens_the_grid_at_its_page(editor, files):
    ((path, data),) = shipping_table(120).items()
    files[path] = data.decode()
    form = editor("shipping", tab="tests", case="w110")
    form["cell 110 2"] = "7"
    form.do("page 2")
    form["cell 51 2"] = "8"
    form.save()
    assert files[path] == data.decode().replace("110,220", "110,7").replace("51,102", "51,8")


def test_a_grid_keeps_what_the_spreadsheet_saved(editor, files):
    files[FEES] = sheet = '\ufeffFees;;\r\nCaseId;Weight;Expected.fee\r\n"light";1,5;3\r\n'
    form = editor("shipping", tab="tests", file=FEES)
    form.do("add-row")
    for column, text in enumerate(("a;b", "2,5", "5")):
        form[f"cell 3 {column}"] = text
    form.save()
    assert files[FEES] == sheet + '"a;b";2,5;5\r\n' and files.problems == []


@pytest.fixture
def written(case, files):
    def open_with(text):
        files[CASES] = f"caseId: one\n{text}\n"
        return case("one")

    return open_with


def test_a_fact_that_ignores_case_keeps_its_operand_under_another_operator(written, files):
    form = written("expected: {facts: {context.tier: {contains: GOLD, ignoreCase: true}}}")
    assert form["f.expected.facts.0:operator"] == "contains" and "any case" in form.html
    form.choose("f.expected.facts.0:operator", "notEquals")
    form.save()
    assert "{notEquals: GOLD, ignoreCase: true}" in files[CASES]


def test_a_fact_shows_an_empty_list_and_that_its_operand_is_a_key(written):
    form = written("expected: {facts: {errors: {notEquals: []}, a: {notEquals: {key: total}}}}")
    assert form["f.expected.facts.0:value"] == "[]"
    assert form["f.expected.facts.1:kind"] == "key"


def test_a_case_that_is_not_skipped_shows_no_reason(written):
    assert written("skip: false")["f.skip:value"] == ""


def test_a_step_that_expects_nothing_is_not_said_to_stop_a_pass(written):
    form = written("steps: [{expected: {errors: false}}, {}]")
    assert "nothing is checked at this point" in form.html and "cannot pass" not in form.html


def test_all_that_is_inherited_is_shown_and_only_what_is_replaced_is_struck_out(written, files):
    files["rulesets/discount/tests/_defaults.yaml"] = (
        "input: {actor: {roles: [admin]}, context: {tier: gold, total: 5, repeat: 1}}\n"
        "fixtures: {files: {a.txt: A, b.txt: B}}\n"
    )
    form = written(
        "repeat: {times: 2}\nfixtures: {files: {b.txt: mine}}\n"
        "steps: [{input: {context: {tier: x, total: 1}}}, {input: {context: {tier: y}}}]"
    )
    (source,) = form.response.context["inherited"]
    assert {gift.label: gift.overridden for gift in source.gifts} == {
        "roles": False,
        "tier": True,
        "total": False,
        "repeat": False,
        "file a.txt": False,
        "file b.txt": True,
    }


def test_what_a_browser_does_to_an_untouched_field_is_no_edit(written, files):
    form = written('description: "a\\rb\\0"')
    before = files[CASES]
    form["f.description:value"], form["f.tags:value"] = "ab\ufffd", "smoke"
    form.save()
    assert files[CASES].replace("tags: [smoke]\n", "").startswith(before)
