"""What a worker is started with: `celery -A workbench.config.celery worker`."""

from workbench.config.startup import configure
from workbench.infra.task_queue import app

__all__ = ["app"]

configure()
app.autodiscover_tasks()
