def test_the_defaults_form_edits_the_rate(editor, files):
    path = "rulesets/discount/tests/_defaults.yaml"
    for typed in ("90%", "0.85"):
        editor(tab="tests", file=path).do("save", **{"f.minPassRate:value": typed})
        assert typed in files[path] and files.problems == []
    assert "minPassRate" not in editor(tab="tests", case="gold").html
    editor(tab="tests", file=path).do("save", **{"f.minPassRate:value": "", "f.tags:value": "t"})
    assert files[path] == "tags: [t]\n"
