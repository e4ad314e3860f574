from tests.fixtures.shop import RULES


def test_an_invariant_is_added_edited_and_removed_without_yaml(editor, files):
    before = files[RULES]
    form = editor(add="invariant")
    assert files[RULES] == before
    form["invariant.name:value"] = "basic-pays-in-full"
    form.do("invariant.when:add-clause")
    form["invariant.when.key:value"], form["invariant.when:value"] = "tier", "basic"
    form.do("invariant.expected.rules.notMatched:add")
    form["invariant.expected.rules.notMatched.0:value"] = "gold-customer"
    assert "invariant.expected.soft:add" not in form.commands
    form.save()
    assert files[RULES].startswith(before + "invariants:\n") and files.problems == []

    form = editor(invariant="basic-pays-in-full")
    form["invariant.description:value"] = "Agreed with finance"
    form.save()
    assert "description: Agreed with finance" in files[RULES]
    form.do("open")
    assert "does not match" in form.html
    form.do("delete-invariant 0")
    form.save()
    assert files[RULES] == before


def test_deleting_one_invariant_keeps_the_others(editor, files):
    kept = files[RULES] + "invariants:\n  - {name: calm, expected: {errors: false}}  # always\n"
    files[RULES] = kept
    form = editor()
    form.do("add-invariant")
    form.do("delete-invariant 1")
    form.do("open 0")
    form["rule.acceptRisk:value"] = "Small sums"
    form.save()
    assert files[RULES] == kept.replace("    when:", "    acceptRisk: Small sums\n    when:")
