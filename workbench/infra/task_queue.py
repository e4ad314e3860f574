"""The Celery application that tasks are sent through. It reads the settings when first used."""

from celery import Celery

app = Celery("casewright")
app.config_from_object("django.conf:settings", namespace="CELERY")
