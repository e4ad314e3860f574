from django.db import transaction

from workbench.apps.accounts.actor import Actor
from workbench.apps.backtests.access import require_dataset_access
from workbench.apps.backtests.models import Dataset, DatasetState
from workbench.apps.backtests.removing import remove_dataset, withdraw
from workbench.apps.projects.erasure import Erasure, conclude_erasure, copies_of
from workbench.apps.projects.events import Topic, record_change
from workbench.infra.leases import deadline


def delete_dataset(actor: Actor, dataset: Dataset) -> Erasure:
    """Remove its rows and their back-tests. Rows that were saved as cases stay, and are named."""
    require_dataset_access(actor, dataset.project)
    with transaction.atomic():
        ready = Dataset.objects.filter(pk=dataset.pk, state=DatasetState.READY)
        if ready.update(state=DatasetState.GOING, due_at=deadline()):
            withdraw(dataset.backtests.all())
            record_change(actor, dataset.project_id, Topic.RUNS, "dataset.delete", dataset.name)
    remove_dataset(dataset)
    return conclude_erasure(1, "The dataset was deleted.", copies_of(dataset.project, [dataset.pk]))
