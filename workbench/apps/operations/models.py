"""The receipts of pages' writes, projects' retention periods, and projects on their way out."""

from django.db import models

from workbench.apps.accounts.models import User
from workbench.apps.projects.models import Project


class Receipt(models.Model):
    """One write that a page asked for, and the reply that it got. See receipts.py."""

    digest = models.CharField(max_length=64, primary_key=True, help_text="Of the page's token.")
    due_at = models.DateTimeField(null=True, help_text="Renewed while a process is at work on it.")
    sealed_reply = models.BinaryField(null=True)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)


class Retention(models.Model):
    """For how many days a project keeps each kind of personal data. Null, or no row: for ever."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    execution_days = models.PositiveIntegerField(null=True)
    transcript_days = models.PositiveIntegerField(null=True)
    dataset_days = models.PositiveIntegerField(null=True)
    set_by = models.ForeignKey(User, models.PROTECT, related_name="+")


class Deletion(models.Model):
    """A project that has been deleted, and whose rows are still being removed."""

    project = models.OneToOneField(Project, models.CASCADE, primary_key=True, related_name="+")
    due_at = models.DateTimeField(null=True, help_text="Renewed while a process is at work on it.")
