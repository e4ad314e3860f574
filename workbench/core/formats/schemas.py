"""JSON Schemas of the files, for editors. They come from the shapes that read the files."""

from workbench.core.formats.case_shapes import CASE, DEFAULTS
from workbench.core.formats.definition_shapes import FORMS
from workbench.core.formats.expectation_shapes import expected_form
from workbench.core.formats.loading import ACTION_SETS, CONDITIONS
from workbench.core.formats.project_shapes import PROJECT, connection_schema
from workbench.core.shapes.basic import Schema
from workbench.core.shapes.conditions import condition_schema
from workbench.core.shapes.fields import FIELDS

FILE_PATTERNS = {
    "project": ["/project.yaml"],
    "ruleset": ["rulesets/*/ruleset.yaml"],
    "action": ["actions/*/action.yaml"],
    "assistant": ["assistants/*/assistant.yaml"],
    "case": ["tests/**/[!_]*.yaml", "tests/**/[!_]*.yml"],
    "defaults": ["tests/**/_defaults.yaml"],
    "conditions": ["/conditions.yaml"],
    "action-sets": ["/action-sets.yaml"],
}


def json_schemas() -> dict[str, Schema]:
    bodies = {
        "project": PROJECT.schema | {"$defs": {"connection": connection_schema()}},
        **{kind.value: form.schema for kind, form in FORMS.items()},
        "case": CASE.schema,
        "defaults": DEFAULTS.schema,
        "conditions": CONDITIONS.schema,
        "action-sets": ACTION_SETS.schema,
    }
    shared = {
        "condition": condition_schema(),
        "fields": FIELDS.schema,
        "expected": expected_form().schema,
    }
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {
        name: {"$schema": dialect, "title": f"Casewright {name}", "$defs": shared, **body}
        for name, body in bodies.items()
    }
