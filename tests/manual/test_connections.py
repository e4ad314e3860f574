import re
from importlib import import_module

import pytest
import yaml
from jsonschema import Draft202012Validator

from tests.manual.tables import DOCS
from workbench.core.connections import CONNECTIONS
from workbench.core.formats.loading import load_project
from workbench.core.formats.schemas import json_schemas

OWN = [name for name in CONNECTIONS if not CONNECTIONS.plugin_of(name)]


def loaded(text):
    text = f"name: shop\n{text}"
    Draft202012Validator(json_schemas()["project"]).validate(yaml.safe_load(text))
    project = load_project({"project.yaml": text.encode()})
    assert project.problems == ()
    connection, *_ = project.connections.values()
    return connection


@pytest.mark.parametrize("kind", OWN)
def test_each_type_has_a_section_with_its_table_and_an_example_that_loads(kind):
    page = (DOCS / "connections.md").read_text()
    section = page.partition(f"\n## {kind}\n")[2].partition("\n## ")[0]
    assert f"<!-- table: connections {kind} -->" in section
    assert loaded(re.search(r"```yaml\n(.*?)```", section, re.DOTALL)[1]).type == kind


@pytest.mark.parametrize("kind", OWN)
def test_each_key_has_a_sentence_and_an_example_that_loads(kind):
    keys, lines = CONNECTIONS[kind].all_keys, ["connections:", "  it:", f"    type: {kind}"]
    for name, key in keys.items():
        outer, _, inner = name.partition(".")
        if inner and f"    {outer}:" not in lines:
            lines.append(f"    {outer}:")
        lines.append(f"      {inner}: {key.example}" if inner else f"    {name}: {key.example}")
    lines.append("  model: {type: openai}")  # which an agent names
    settings = loaded("\n".join(lines)).settings
    for name, key in keys.items():
        outer, _, inner = name.partition(".")
        assert key.help and (settings[outer][inner] if inner else settings[name]), name


@pytest.mark.parametrize("kind", OWN)
def test_each_type_has_an_adapter_of_its_name_that_opens_and_checks(kind):
    adapter = import_module(CONNECTIONS[kind].adapter)
    assert adapter.__name__ == f"workbench.adapters.connections.{kind}"
    assert callable(adapter.open) and callable(adapter.check)
