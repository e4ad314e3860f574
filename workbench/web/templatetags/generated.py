"""A generated case, in words that a person can confirm."""

from django import template

from workbench.core.formats.sentences import Fragments, expectations
from workbench.core.language.values import Context
from workbench.core.yaml.tree import to_tree
from workbench.web.analyses.witness import Witness, witness_of

register = template.Library()


@register.filter
def given(case: Context) -> Witness:
    context = (case.get("input") or {}).get("context") or {}
    return witness_of(context, case.get("mocks") or (), "", str(case.get("asOf") or ""))


@register.filter
def expects(case: Context) -> Fragments:
    return expectations(to_tree(case.get("expected")))
