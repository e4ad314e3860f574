"""Masks secret inputs in what the analyses found, which they took from the cases as written."""

from msgspec.structs import replace

from workbench.audit_report.evidence import Audited
from workbench.core.analysis.reports import Finding, SafetyCheck
from workbench.core.formats.cases import read_cases
from workbench.core.model.cases import ActionMock, HumanMock
from workbench.core.model.project import Files, ParsedProject
from workbench.core.testing.secret_inputs import Masker


def without_secrets(project: ParsedProject, files: Files, subject: Audited) -> Audited:
    if not (masker := Masker(project, subject.name)):
        return subject
    for case in read_cases(project, files, subject.name, []):
        answers = (mock.outputs for mock in case.mocks if isinstance(mock, ActionMock | HumanMock))
        for context in (*(step.input.context for step in case.steps), *answers):
            masker.input(context)

    # An input comes before its message, so that the masker has seen what the message may quote.
    def finding(found: Finding) -> Finding:
        witness = found.witness
        witness = witness and replace(witness, context=masker.input(witness.context))
        message, fix = masker.mask(found.message), masker.mask(found.fix)
        return replace(found, witness=witness, message=message, fix=fix)

    def check(made: SafetyCheck) -> SafetyCheck:
        example = made.counterexample and masker.input(made.counterexample)
        return replace(made, counterexample=example, message=masker.mask(made.message), case=None)

    if verified := subject.verification:
        verified = replace(verified, findings=tuple(map(finding, verified.findings)))
    if safety := subject.safety:
        checks = tuple(map(check, safety.checks))
        owed = tuple(replace(o, message=masker.mask(o.message)) for o in safety.obligations)
        safety = replace(safety, checks=checks, obligations=owed)
    alarms = tuple(map(masker.mask, subject.alarms))
    return replace(subject, verification=verified, safety=safety, alarms=alarms)
