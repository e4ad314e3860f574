"""Every kind of expectation, one class each, and the registry that the rest of the code reads."""

from workbench.core.expectations import (  # noqa: F401
    calls,
    checks,
    outcomes,
    references,
    replies,
    reply_schemas,
    values,
)
from workbench.core.expectations.kind import KINDS, kind_of, subject_of

__all__ = ["KINDS", "kind_of", "subject_of"]
