"""Reading the runs of actions."""

import hashlib
from collections.abc import Mapping
from typing import Any
from uuid import UUID

from workbench.adapters.variables import names_in
from workbench.apps.accounts.actor import Actor
from workbench.apps.projects.models import Automation
from workbench.apps.projects.queries import get_readable
from workbench.apps.projects.snapshots import Snapshot, newest_snapshot, snapshot_of
from workbench.apps.runs.inputs import in_key_order, inputs_text, is_digest_of, masked_text
from workbench.apps.runs.models import ActionRun
from workbench.apps.runs.queries.runs import newest_first, with_related
from workbench.apps.runs.runnable import choose_environment
from workbench.core.language.codec import to_json
from workbench.core.model.project import PROJECT_FILE
from workbench.core.testing.secret_inputs import Masker


def get_action_run(actor: Actor, run_id: UUID | str) -> ActionRun:
    return get_readable(actor, with_related(ActionRun), run_id, "run")


def is_rehearsed(
    actor: Actor, automation: Automation, inputs: Mapping[str, Any], environment: str | None = None
) -> bool:
    """Whether this person's last run of just this was a dry run that went well.

    So one dry run stands for one real run, and a second click cannot do it all again. A real run
    that ended in an error counts too: a request that timed out may have had its effect.
    """
    runs = newest_first(ActionRun, actor, automation.project, automation)
    project, given = automation.project, inputs_text(inputs)
    masked = masked_text(Masker(newest_snapshot(project).definitions, automation.name), given)
    same = rehearsal_of(automation, masked, environment)
    last = runs.filter(started_by=actor.user, rehearsal=same).first()
    if last is None or not last.dry or not last.succeeded:
        return False
    # A page may ask with the masked inputs of the dry run. Nothing can be run with those.
    sealed = last.sealed_digest
    return not sealed or masked == given or is_digest_of(project.pk, sealed, given)


def rehearsal_of(automation: Automation, inputs_json: str, environment: str | None) -> str:
    draft = newest_snapshot(automation.project)
    content = Automation.objects.values_list("content_hash", flat=True).get(pk=automation.pk)
    environment = choose_environment(draft.definitions, environment)
    return _digest(automation, draft, content, inputs_json, environment)


def has_its_secrets(run: ActionRun) -> bool:
    """Whether the secrets that it uses are still those that it was started with."""
    pinned = snapshot_of(run.revision)
    now = _digest(run.automation, pinned, run.content_hash, run.inputs_json, run.environment)
    return now == run.rehearsal


def _digest(
    automation: Automation, revision: Snapshot, content: str, inputs_json: str, environment: str
) -> str:
    definitions = revision.definitions
    action = definitions.actions.get(automation.name_at(revision.number))
    http = action.http if action else None
    connection = definitions.connection(http.connection, environment) if http else None
    used = automation.project.secrets.filter(name__in=names_in(connection and connection.settings))
    parts = [
        content,
        in_key_order(inputs_json),
        environment,
        # Connections and their secrets say where the request goes, and are not in the content hash.
        revision.files.tree.get(PROJECT_FILE),
        *(bytes(each).hex() for each in used.order_by("name").values_list("sealed", flat=True)),
    ]
    return hashlib.sha256(to_json(parts)).hexdigest()
