"""An analysis, as an agent reads it."""

from workbench.apps.analyses.models import Analysis, Report
from workbench.core.analysis.reports import CheckStatus, Mutation, Safety, Verification
from workbench.core.language.codec import to_data
from workbench.core.language.wording import count
from workbench.mcp.run_answers import as_text
from workbench.mcp.tool import ToolAnswer, listing


def of_analysis(analysis: Analysis) -> ToolAnswer:
    about, report = {"id": str(analysis.pk), "status": str(analysis.status)}, analysis.report
    if analysis.is_active:
        text = f"It is still {analysis.status}. Call get_run with the id {analysis.pk} to wait."
        return ToolAnswer(text, about | {"done": analysis.done, "total": analysis.total})
    if report is None:
        why = {"code": "not-decided", "message": analysis.message}
        return ToolAnswer(analysis.message, about | why, is_error=True)
    data = {"cases": to_data(report)} if isinstance(report, list) else to_data(report)
    stale = "The item has changed since, so this may no longer be true.\n" * analysis.is_stale
    return ToolAnswer(stale + _told(analysis, report), about | {"stale": analysis.is_stale} | data)


def _told(analysis: Analysis, report: Report) -> str:
    if isinstance(report, Verification):
        heading = f"Score {report.score} of 10. {count(len(report.findings), 'finding')}."
        findings = (
            f"{f.file}:{f.line}: {f.severity} {f.code}: {f.message} {f.fix}"
            for f in report.findings
        )
        unchecked = [f"{each.file}:{each.line}: {each.message}" for each in report.unchecked]
        left = [listing("Not checked, so it may still be wrong:", unchecked)] if unchecked else []
        return "\n".join([listing(heading, findings), *left])
    if isinstance(report, Mutation):
        heading = f"The cases notice {report.killed} of {count(report.total, 'change')}."
        survivors = (f"{each.file}:{each.line}: {each.message}" for each in report.survivors)
        return "\n".join([listing(heading, survivors), *report.notes])
    if isinstance(report, Safety):
        return _of_safety(report)
    heading = f"{count(len(report), 'case')} generated, {analysis.suggested} of them new."
    heading += " Ask a person to confirm them in the Test output strip." * bool(report)
    return listing(heading, (each.reason for each in report))


def _of_safety(report: Safety) -> str:
    holding = (CheckStatus.PROVED, CheckStatus.TESTED)
    checks = [
        f"{check.status}: {check.automation} {check.name}. {check.message}"
        + ("" if check.counterexample is None else f" Input: {as_text(check.counterexample)}")
        for check in sorted(report.checks, key=lambda check: check.status in holding)
    ]
    unmet = [each.message for each in report.obligations if not each.met]
    heading = f"{count(len(unmet), 'obligation')} unmet." if unmet else "Every obligation is met."
    checked = listing(f"{count(len(checks), 'check')}, with seed {report.seed}.", checks)
    return f"{checked}\n{listing(heading, unmet)}"
