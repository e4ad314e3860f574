"""Draws an audit report. It has a template engine of its own, so it needs no server's settings."""

import base64
import hashlib
import re
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path

from django.template import Context, Engine, Library
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from msgspec import Struct

from workbench.audit_report.definitions import Described, action_sets, describe, named_conditions
from workbench.audit_report.evidence import Audited, AuditReport, Backtested, CaseLine, values_of
from workbench.audit_report.secrecy import without_secrets
from workbench.audit_report.summary import Assessment, SummaryLine, Tone, conclusion_of, standing_of
from workbench.backtest_figures.drawing import STYLESHEET, draw_figures
from workbench.core.analysis.reports import NEEDS, CheckStatus
from workbench.core.model.definitions import Automation

_TEMPLATES = Path(__file__).parent / "templates"
_BETWEEN_WORDS = re.compile(r"(?<=[._/])(?=[A-Za-z])|(?<=[a-z])(?=[A-Z])")
_TONES = {
    **dict.fromkeys(("passed", "pass", "proved", "tested", "met"), Tone.GOOD),
    **dict.fromkeys(("failed", "fail", "error", "broken"), Tone.FAILED),
    **dict.fromkeys(("warn", "warning"), Tone.NOTED),
    "notes": Tone.PLAIN,
}

register = Library()
register.filter("values", values_of)
register.filter("thousands", lambda number: f"{number:,}")
register.filter("need", lambda needs: NEEDS.get(needs, needs))
register.filter("words", lambda status: status.replace("-", " ").capitalize())


@register.filter
def tone(status: str) -> Tone:
    return _TONES.get(status, Tone.UNPROVEN)


@register.filter
def moment(when: datetime) -> str:
    return f"{when.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


@register.filter
def breakable(key: str) -> SafeString:
    """A long key then wraps between its words, and not in the middle of one."""
    return mark_safe("<wbr>".join(map(escape, _BETWEEN_WORDS.split(key))))


@register.filter
def drawn(made: Backtested) -> SafeString:
    return draw_figures(made.question, made.figures, is_printed=True)


class Chapter(Struct, frozen=True):
    subject: Audited
    automation: Automation
    described: Described
    standing: SummaryLine

    @property
    def cases(self) -> list[CaseLine]:
        """What did not pass comes first, so that no long run buries it."""
        cases = self.subject.run.cases if self.subject.run else ()
        return sorted(cases, key=lambda each: each.verdict.rank)

    @property
    def has_proofs(self) -> bool:
        checks = self.subject.safety.checks if self.subject.safety else ()
        return any(each.status is CheckStatus.PROVED for each in checks)


class Rendered(Struct, frozen=True):
    html: bytes
    conclusion: Assessment
    chapters: list[Chapter]


def render(report: AuditReport) -> Rendered:
    project, files = report.project, report.files
    chapters = [_chapter(report, each) for each in report.subjects]
    alarms = report.release.alarms if report.release else ()
    conclusion = conclusion_of([each.standing for each in chapters], alarms)
    sheets = [_TEMPLATES / "audit/report.css"]
    sheets += [STYLESHEET] if any(each.backtest for each in report.subjects) else []
    style = "".join(each.read_text(encoding="utf-8") for each in sheets)
    context = {
        "report": report,
        "release": report.release,
        "chapters": chapters,
        "conclusion": conclusion,
        "conditions": named_conditions(files),
        "action_sets": action_sets(project, files),
        "has_proofs": any(each.has_proofs for each in chapters),
        "file_count": len(files),
        "checksums": "\n".join(_checksum(path, files[path]) for path in sorted(files)),
        "casewright": version("casewright"),
        "style": mark_safe(style),
        "style_hash": base64.b64encode(hashlib.sha256(style.encode()).digest()).decode(),
    }
    template = _engine().get_template("audit/report.html")
    html = template.render(Context(context, use_l10n=False, use_tz=False))
    return Rendered(html.encode(errors="backslashreplace"), conclusion, chapters)


def _chapter(report: AuditReport, subject: Audited) -> Chapter:
    project, files = report.project, report.files
    subject = without_secrets(project, files, subject)
    automation = project.automations[subject.name]
    described = describe(project, files, automation)
    return Chapter(subject, automation, described, standing_of(report, subject))


def _checksum(path: str, data: bytes) -> str:
    """A line as `sha256sum` writes it."""
    return f"{hashlib.sha256(data).hexdigest()}  {path}"


@cache
def _engine() -> Engine:
    return Engine(dirs=[str(_TEMPLATES)], builtins=[__name__])
