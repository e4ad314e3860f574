import json
from pathlib import PurePosixPath

import pytest
from jsonschema import Draft202012Validator

from workbench.core.formats.examples import example_files, example_names
from workbench.core.formats.schemas import json_schemas
from workbench.core.language.codec import to_json
from workbench.core.yaml.nodes import plain, read_documents

SCHEMAS = json_schemas()


@pytest.mark.parametrize("example", example_names())
def test_the_schemas_accept_the_examples(example):
    for path, data in example_files(example).items():
        if path.endswith(".yaml"):
            schema = SCHEMAS.get(PurePosixPath(path).stem.lstrip("_"), SCHEMAS["case"])
            Draft202012Validator.check_schema(schema)
            for document in read_documents(data):
                Draft202012Validator(schema).validate(json.loads(to_json(plain(document))))


@pytest.mark.parametrize(
    ("kind", "document"),
    [
        ("case", {"caseId": "c", "expected": {"asertions": []}}),
        ("case", {"expected": {}}),
        ("ruleset", {"rules": [{"name": "r", "when": {"key": "a", "equal": 1}}]}),
        ("ruleset", {"rules": [{"name": "r", "then": [{"sett": {}}]}]}),
        ("action", {"tier": "gentle"}),
    ],
)
def test_the_schemas_refuse_typos(kind, document):
    assert not Draft202012Validator(SCHEMAS[kind]).is_valid(document)
