"""The receipts of pages' writes."""

from django.db import models


class Receipt(models.Model):
    """One write that a page asked for, and the reply that it got. See receipts.py."""

    digest = models.CharField(max_length=64, primary_key=True, help_text="Of the page's token.")
    due_at = models.DateTimeField(null=True, help_text="Renewed while a process is at work on it.")
    sealed_reply = models.BinaryField(null=True)
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)
