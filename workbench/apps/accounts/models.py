"""Users, their keys and sign-ins, and the audit log."""

from django.contrib.auth.models import AbstractUser
from django.db import models

from workbench.apps.accounts.rights import KeyAccess
from workbench.infra.fields import AnyText


class User(AbstractUser):
    pass


class ApiKey(models.Model):
    """A user's key to the API. The secret is shown once. The prefix finds the row, and the digest
    proves the rest."""

    user = models.ForeignKey(User, models.CASCADE, related_name="keys")
    name = AnyText(blank=True)
    prefix = models.CharField(max_length=16, unique=True)
    digest = models.CharField(max_length=64)
    access = models.CharField(max_length=16, choices=KeyAccess, default=KeyAccess.FULL)
    is_ai = models.BooleanField(default=False)
    automation_id = models.UUIDField(null=True, help_text="The only automation that it reaches.")
    created_at = models.DateTimeField(auto_now_add=True)
    last_used_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)


class Identity(models.Model):
    """Who a user is at the OpenID provider, and what it said of them at their last sign-in."""

    user = models.OneToOneField(User, models.CASCADE, related_name="identity")
    issuer = models.TextField()
    subject = models.CharField(max_length=255)
    email = models.EmailField(blank=True)
    groups = models.JSONField(default=list)
    made_user = models.BooleanField(help_text="False: a user who was already here linked it.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["issuer", "subject"], name="one_user_each")]


class SigninLink(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()


class SigninAttempt(models.Model):
    """A sign-in by password that failed, or is being checked."""

    account = models.CharField(max_length=64, db_index=True, help_text="A digest of the name.")
    address = models.CharField(max_length=64, blank=True, help_text="Blank: it is not known.")
    created_at = models.DateTimeField(db_index=True)


class AuditEntry(models.Model):
    user = models.ForeignKey(User, models.PROTECT, related_name="+")
    key = models.ForeignKey(ApiKey, models.PROTECT, null=True, related_name="+")
    by_ai = models.BooleanField(default=False)
    # Not a foreign key: the log outlives what it tells of.
    project_id = models.BigIntegerField(null=True, db_index=True)
    action = models.CharField(max_length=64)
    subject = AnyText(blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
