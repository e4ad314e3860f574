"""The two ways in which a table fails a run."""

import re
from enum import Enum

from workbench.core.language.conditions import ALWAYS
from workbench.core.model.definitions import Table
from workbench.core.model.observation import Observation
from workbench.core.model.steps import Hit, LookupStep


class TableFault(Enum):
    """A way in which a table fails a run. Each is the start of the engine's error."""

    GAP = "No row of {} matches "
    OVERLAP = "Only one row of {} may match |The rows of {} that match "

    def can_end(self, step: LookupStep, table: Table) -> bool:
        if self is TableFault.GAP:
            return step.must_match and all(row.when != ALWAYS for row in table.rows)
        return step.hit in (Hit.UNIQUE, Hit.ANY)

    def is_told_by(self, error: str, table: str | None = None) -> bool:
        name = ".+" if table is None else re.escape(table)
        return re.match(self.value.replace("{}", name), error) is not None


def failed_in_a_table(observed: Observation) -> bool:
    return any(fault.is_told_by(error) for error in observed.errors for fault in TableFault)
