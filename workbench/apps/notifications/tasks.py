from celery import shared_task

from workbench.apps.notifications import outbox, sending

start_sending = shared_task(name=outbox.TASK)(sending.start_sending)
