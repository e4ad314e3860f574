"""What a caller hands in for one execution, checked and made fit to be stored."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec

from workbench.apps.accounts.errors import Invalid
from workbench.apps.executions.models import LONGEST_REFERENCE, Execution
from workbench.apps.projects.models import Project
from workbench.apps.runs.inputs import (
    in_key_order,
    inputs_text,
    is_digest_of,
    masked_text,
    sealed_fields,
)
from workbench.core.testing.secret_inputs import Masker

_NOT_IN_A_LINE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


class LiveInput(msgspec.Struct, frozen=True):
    context: Mapping[str, Any]
    reference: str | None = None


class Admitted(msgspec.Struct, frozen=True):
    """An input that can become an execution. `masker` has been shown its secrets."""

    text: str
    masker: Masker
    # The fields of its row.
    stored: dict[str, Any]

    def is_that_of(self, execution: Execution) -> bool:
        if execution.is_erased:  # there is nothing to compare with, and nothing will be done
            return True
        if execution.reference != self.stored["reference"]:
            return False
        if execution.sealed_digest:
            return is_digest_of(execution.project_id, execution.sealed_digest, self.text)
        return in_key_order(execution.input_text) == in_key_order(self.text)


def admit(project: Project, masker: Masker, given: LiveInput) -> Admitted:
    """Raises Invalid."""
    text, reference = inputs_text(given.context), given.reference or None
    stored: dict[str, Any] = {"input_text": masked_text(masker, text)}
    if reference and (len(reference) > LONGEST_REFERENCE or _NOT_IN_A_LINE.search(reference)):
        raise Invalid(
            f"A reference is one line of at most {LONGEST_REFERENCE} characters, "
            "with no control characters."
        )
    # A mask may be longer than the secret that it stands for.
    stored["reference"] = reference and masker.mask(reference)[:LONGEST_REFERENCE]
    return Admitted(text, masker, stored | sealed_fields(project, masker, text))
