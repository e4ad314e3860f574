import subprocess
import sys

from tests.core.importing.test_dmn import decision, model, text
from tests.core.importing.test_jdm import graph
from workbench.core.importing import IMPORTERS
from workbench.core.importing.sources import import_files

# For each importer: a source, and a file that it becomes. The cases are for the automations above.
EXAMPLES = {
    "dmn": ("m.dmn", model(decision("R", text("1"))), "rulesets/m/ruleset.yaml"),
    "fabrix": ("ra/role-assistant.yaml", "roleKey: buyer", "assistants/buyer/assistant.yaml"),
    "jdm": ("g.json", graph().decode(), "rulesets/g/ruleset.yaml"),
    "tools": ("t.json", '[{"name": "find", "inputSchema": {}}]', "actions/find/action.yaml"),
    "tables": ("d.csv", "U,age,fee\n1,< 18,0\n", "rulesets/d/ruleset.yaml"),
    "sheets": ("a.csv", "Question,Expected response\nHi,Hello\n", "assistants/buyer/tests/a.csv"),
    "copilot": (
        "b.yaml",
        "tests:\n- {utterance: Hi, expect: {contains: Hello}}\n",
        "assistants/buyer/tests/b.yaml",
    ),
}


def test_every_importer_takes_its_example():
    project = {}
    for importer in IMPORTERS:
        name, content, path = EXAMPLES[importer.module]
        imported = import_files({name: content.encode()}, project)
        assert (path in imported.files, imported.problems) == (True, ())
        project |= imported.files


def test_cases_find_the_automation_that_came_with_them():
    examples = [EXAMPLES[module] for module in ("sheets", "fabrix", "dmn")]
    imported = import_files({name: content.encode() for name, content, _ in examples}, {})
    assert {path for _, _, path in examples} <= imported.files.keys()


def test_a_file_that_nobody_claims_is_told_what_is_imported():
    name, content, _ = EXAMPLES["dmn"]
    (left_out,) = import_files({name: content.encode(), "c.yaml": b"a: 1"}, {}).left_out
    assert left_out.file == "c.yaml"
    assert all(importer.label in left_out.why for importer in IMPORTERS)


def test_the_command_line_starts_without_any_importer():
    code = (
        "import sys, workbench.cli.main as main; main.command_line('test');"
        "print([m for m in sys.modules if '.importing.' in m])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
