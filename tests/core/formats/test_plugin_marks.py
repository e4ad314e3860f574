"""A package's version is in the hashes of the content that uses it, and of no other."""

import pytest

from tests.fixtures.plugins import ACME
from workbench.core.formats.hashing import connections_hash, content_hash
from workbench.core.formats.validation import validate

RULES, CASES = "rulesets/r/ruleset.yaml", "rulesets/r/tests/c.yaml"
CALL = "{expr: twice(x) > 2}"
BASE = {
    "project.yaml": "format: 1\nname: p\nconnections: {d: {type: desk}, h: {type: http, url: 'http://127.0.0.1:9'}}",
    RULES: "rules: [{name: a, then: [set: {y: 1}]}]",
    "rulesets/other/ruleset.yaml": f"rules: [{{name: a, when: {CALL}, then: [set: {{y: 1}}]}}]",
    "conditions.yaml": f"big: {CALL}",
    "action-sets.yaml": "double: [set: {y: {expr: twice(x)}}]",
    "assistants/a/assistant.yaml": "connection: h",
}


@pytest.fixture
def follows_the_version(plug_in):
    def hashes(version, changes, name):
        plug_in(ACME, "hasKey", functions=["twice"], connections=["desk"], version=version)
        files = {path: text.encode() for path, text in (BASE | changes).items()}
        project, _, problems = validate(files)
        assert problems == []
        return content_hash(project, files, name), connections_hash(project, name)

    return lambda changes, name="r": hashes("1.0", changes, name) != hashes("2.0", changes, name)


@pytest.mark.parametrize(
    "changes",
    [
        {RULES: BASE["rulesets/other/ruleset.yaml"]},
        {RULES: 'rules: [{name: a, then: [set: {y: {expr: "1+\\ntwice\\n(x)"}}]}]'},
        {RULES: "rules: [{name: a, then: [set: {description: {expr: twice(x)}}]}]"},
        {RULES: "rules: [{name: a, then: [run: other]}]"},
        {RULES: "rules: [{name: a, then: [do: double]}]"},
        {RULES: "rules: [{name: a, when: {condition: big}, then: [set: {y: 1}]}]"},
        {
            RULES: "rules: [{name: a, then: [lookup: t.csv]}]",
            "rulesets/r/t.csv": "x,set.y\n1,{expr: twice(x)}\n",
        },
        {RULES: BASE[RULES] + "\ninvariants: [{name: i, expected: {hasKey: y}}]"},
        {CASES: f"caseId: c\nexpected: {{assertions: {CALL}}}"},
        {CASES: "caseId: c\nexpected: {assertions: {condition: big}}"},
        {CASES: "caseId: c\nsteps: [{expected: {hasKey: y}}]"},
        {"rulesets/r/tests/c.csv": "caseId,Expected.Has_Key\nc,y\n"},
    ],
)
def test_each_way_to_use_a_package_seals_its_version(follows_the_version, changes):
    assert follows_the_version(changes)


def test_so_does_a_connection_of_its_type(follows_the_version):
    assert follows_the_version({"assistants/a/assistant.yaml": "connection: d"}, "a")


def test_content_that_only_stands_beside_it_keeps_its_hashes(follows_the_version):
    assert not follows_the_version({}, "a")
    case = "caseId: twice\ndescription: As twice(x)\ninput: {context: {hasKey: 1}}  # twice(x)"
    assert not follows_the_version({CASES: case})
