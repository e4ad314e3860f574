from collections import Counter
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from workbench.apps.accounts.errors import Invalid
from workbench.apps.operations.retention import Pruned, count_expired, prune
from workbench.apps.projects.management.base import CommandResult, ServerCommand
from workbench.infra.variables import LARGEST


class PruneCommand(ServerCommand):
    help = "Remove old test runs, tries, chats, analyses and back-tests that nothing rests on."

    def add_arguments(self, parser: CommandParser) -> None:
        super().add_arguments(parser)
        parser.add_argument("--days", type=int, default=settings.RETENTION_DAYS)
        parser.add_argument("--dry-run", action="store_true", help="Only count them.")

    def answer(self, options: dict[str, Any]) -> CommandResult:
        days, is_dry = options["days"], options["dry_run"]
        if days is None or not 0 < days <= LARGEST:
            raise Invalid(
                f"Say how many days to keep, from 1 to {LARGEST}, "
                "with --days or CASEWRIGHT_RETENTION_DAYS."
            )
        counts = count_expired(days) if is_dry else sum(prune(days), Counter[Pruned]())
        listed = ", ".join(f"{kind} {counts[kind]:,}" for kind in Pruned)
        return CommandResult(
            f"{'Would remove' if is_dry else 'Removed'}: {listed}.",
            {"dryRun": is_dry, **{kind.value: counts[kind] for kind in Pruned}},
        )


Command = PruneCommand
