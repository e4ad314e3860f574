"""What a worker is started with: `celery -A workbench.config.celery worker`."""

from workbench.config.startup import configure

# First, because Celery sets Django up only if the settings are named when its app is made.
configure()

from workbench.infra.task_queue import app  # noqa: E402

__all__ = ["app"]

app.autodiscover_tasks()
