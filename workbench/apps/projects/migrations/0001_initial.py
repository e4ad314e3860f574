import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import workbench.infra.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Automation",
            fields=[
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("name", workbench.infra.fields.AnyText()),
                ("kind", models.CharField(max_length=16)),
                ("folder", workbench.infra.fields.AnyText()),
                ("file", workbench.infra.fields.AnyText()),
                ("description", workbench.infra.fields.AnyText(blank=True)),
                ("content_hash", models.CharField(blank=True, max_length=80)),
                ("case_count", models.PositiveIntegerField(default=0)),
                ("problems", models.TextField(db_column="packed_problems", default="[]")),
                ("removed_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Blob",
            fields=[
                ("digest", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("data", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Project",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=100, unique=True)),
                (
                    "revision",
                    models.PositiveIntegerField(default=0, help_text="The number of the newest."),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("updated_at", models.DateTimeField(auto_now=True)),
            ],
        ),
        migrations.CreateModel(
            name="Mock",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("case_id", workbench.infra.fields.AnyText()),
                ("kind", models.CharField(max_length=16)),
                ("target", workbench.infra.fields.AnyText()),
                (
                    "automation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="mocks",
                        to="projects.automation",
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="automation",
            name="project",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="automations",
                to="projects.project",
            ),
        ),
        migrations.CreateModel(
            name="Revision",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("by_ai", models.BooleanField(default=False)),
                (
                    "changed",
                    models.JSONField(help_text="The paths that this save wrote or removed."),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "author",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="revisions",
                        to="projects.project",
                    ),
                ),
                (
                    "tree",
                    models.ForeignKey(
                        help_text="JSON: each path and its blob's digest.",
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="projects.blob",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Case",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("position", models.PositiveIntegerField()),
                ("case_id", workbench.infra.fields.AnyText()),
                ("suite", workbench.infra.fields.AnyText()),
                ("file", workbench.infra.fields.AnyText()),
                ("line", models.PositiveIntegerField()),
                ("description", workbench.infra.fields.AnyText(blank=True)),
                ("tags", models.TextField(db_column="packed_tags", default="[]")),
                (
                    "automation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="cases",
                        to="projects.automation",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["automation", "position"], name="case_in_order"),
                    models.Index(fields=["automation", "case_id"], name="case_by_id"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Member",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("viewer", "Viewer"),
                            ("reviewer", "Reviewer"),
                            ("editor", "Editor"),
                            ("owner", "Owner"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="members",
                        to="projects.project",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("project", "user"), name="one_role_each")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="automation",
            constraint=models.UniqueConstraint(
                fields=("project", "name"), name="one_automation_per_name"
            ),
        ),
        migrations.AddConstraint(
            model_name="revision",
            constraint=models.UniqueConstraint(
                fields=("project", "number"), name="one_revision_per_number"
            ),
        ),
    ]
