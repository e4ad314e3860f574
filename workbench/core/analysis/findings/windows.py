"""Which rules are still in force."""

from collections.abc import Iterator
from datetime import datetime

from workbench.core.analysis.findings.codes import Code
from workbench.core.analysis.reports import Finding
from workbench.core.model.definitions import Rule, RuleSet
from workbench.core.model.project import Project


def is_live(rule: Rule, now: datetime) -> bool:
    """It is tried now, or will be."""
    return rule.enabled and (rule.expires is None or now < rule.expires)


def live_rules(ruleset: RuleSet, now: datetime) -> list[Rule]:
    return [rule for rule in ruleset.in_order if is_live(rule, now)]


def expired_rules(project: Project, ruleset: RuleSet, now: datetime) -> Iterator[Finding]:
    for rule in ruleset.rules:
        if rule.enabled and rule.expires and rule.expires <= now:
            yield Code.EXPIRED_RULE.found(
                ruleset.name,
                rule.name,
                (ruleset.file, rule.line),
                f'The rule "{rule.name}" expired on '
                f"{rule.expires.astimezone(project.zone).date()}.",
                "Remove it, move `expires` later, or keep it with `enabled: false`.",
            )
