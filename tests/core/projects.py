"""Small projects, made from text."""

from functools import partial
from textwrap import dedent
from unittest import mock

from workbench.core.formats.validation import validate
from workbench.core.rules.engine import execute_ruleset
from workbench.core.testing import executing
from workbench.core.testing.runner import RunOptions, run_case, run_suite
from workbench.core.yaml.writing import dump_yaml

RULESET = "rulesets/r/ruleset.yaml"
CASES = "rulesets/r/tests/cases.yaml"
PAY = {
    "actions/pay/action.yaml": """
        tier: irreversible
        inputs: {amount: {type: Number, min: 0}, to: {type: String}}
        outputs: {receipt: {type: String}}
    """
}


def as_bytes(content):
    if isinstance(content, bytes):
        return content
    return (
        dedent(content).lstrip("\n") if isinstance(content, str) else dump_yaml(content)
    ).encode()


def files_of(ruleset="rules: []", cases=None, more=None, zone="UTC"):
    files = {
        "project.yaml": f"format: 1\nname: p\ntimeZone: {zone}\n",
        RULESET: ruleset,
        **(more or {}),
    }
    if cases is not None:
        files[CASES] = cases
    return {path: as_bytes(content) for path, content in files.items()}


def problems_of(*args, **kwargs):
    return validate(files_of(*args, **kwargs)).problems


def loaded(*args, **kwargs):
    project, cases, problems = validate(files_of(*args, **kwargs))
    assert problems == []
    return project, cases


def results_of(*args, options=None, **kwargs):
    return list(run_suite(*loaded(*args, **kwargs), options or RunOptions()))


def result_of(ruleset, case="", **kwargs):
    (result,) = results_of(ruleset, "caseId: c\n" + dedent(case), **kwargs)
    return result


def compiled_and_read(project, case):
    """Two observations of a case. The second is the reading's own, with its trace."""
    with mock.patch.object(executing, "execute_traced", partial(execute_ruleset, trace=True)):
        return [run_case(project, case, RunOptions(trace=t)).observed for t in (False, True)]


def observe(ruleset, context="{}", case="", **kwargs):
    case = f"input: {{context: {context}}}\n{dedent(case)}"
    return result_of(ruleset, case, options=RunOptions(trace=True), **kwargs).observed
