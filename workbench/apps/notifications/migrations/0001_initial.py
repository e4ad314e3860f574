import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import workbench.infra.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("projects", "0012_invitation_email"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Webhook",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("name", workbench.infra.fields.AnyText()),
                (
                    "format",
                    models.CharField(
                        choices=[("slack", "Slack"), ("teams", "Teams"), ("json", "JSON")],
                        max_length=16,
                    ),
                ),
                ("events", models.JSONField()),
                ("masked_url", workbench.infra.fields.AnyText()),
                ("sealed_url", models.BinaryField()),
                (
                    "sealed_secret",
                    models.BinaryField(help_text="What its messages are signed with."),
                ),
                (
                    "busy_until",
                    models.DateTimeField(help_text="From its last Retry-After.", null=True),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="webhooks",
                        to="projects.project",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("event", models.CharField(max_length=32)),
                ("summary", workbench.infra.fields.AnyText()),
                ("note", workbench.infra.fields.AnyText(blank=True)),
                (
                    "page",
                    workbench.infra.fields.AnyText(
                        help_text="A path. With no leading slash it is below the project's."
                    ),
                ),
                (
                    "facts",
                    models.JSONField(
                        default=dict, help_text="Names, ids and counts, for a program."
                    ),
                ),
                (
                    "count",
                    models.PositiveIntegerField(
                        default=1, help_text="The rest tells of the first of them."
                    ),
                ),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("sending", "Sending"),
                            ("sent", "Sent"),
                            ("failed", "Failed"),
                            ("skipped", "Skipped"),
                        ],
                        default="waiting",
                        max_length=16,
                    ),
                ),
                (
                    "tries",
                    models.PositiveIntegerField(
                        default=0, help_text="Only the latest one may write."
                    ),
                ),
                (
                    "due_at",
                    models.DateTimeField(
                        help_text="Of its next try, or the end of its lease.", null=True
                    ),
                ),
                (
                    "error",
                    workbench.infra.fields.AnyText(
                        blank=True, help_text="Why the last try failed, or why it was skipped."
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="projects.project",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "webhook",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="notifications.webhook",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="MutedEvent",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "event",
                    models.CharField(
                        choices=[
                            ("review.asked", "A review is asked for"),
                            ("review.decided", "A review is decided"),
                            ("step.waiting", "A human step waits"),
                            ("release.promoted", "A release is promoted"),
                            ("run.red", "A CI or release run is red"),
                        ],
                        max_length=32,
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="muted_events",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("user", "event"), name="muted_once")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="webhook",
            constraint=models.UniqueConstraint(
                fields=("project", "name"), name="one_webhook_per_name"
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["project", "-created_at"], name="deliveries_of_project"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["status", "due_at"], name="deliveries_by_status"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["finished_at"], name="deliveries_by_end"),
        ),
    ]
