import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import workbench.infra.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("projects", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Pulse",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("seen_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Result",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("case_id", workbench.infra.fields.AnyText()),
                (
                    "repeat",
                    models.PositiveIntegerField(
                        default=0, help_text="0: the verdict over all repeats."
                    ),
                ),
                (
                    "position",
                    models.PositiveIntegerField(help_text="The case's number in the run, from 1."),
                ),
                ("suite", workbench.infra.fields.AnyText()),
                ("file", workbench.infra.fields.AnyText()),
                ("line", models.PositiveIntegerField()),
                ("verdict", models.CharField(max_length=16)),
                (
                    "rank",
                    models.PositiveSmallIntegerField(help_text="The verdict's place, worst first."),
                ),
                ("message", workbench.infra.fields.AnyText(blank=True)),
                (
                    "automation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="projects.automation",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ResultDetail",
            fields=[
                (
                    "result",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="detail",
                        serialize=False,
                        to="runs.result",
                    ),
                ),
                ("case_result", models.TextField(db_column="packed")),
            ],
        ),
        migrations.CreateModel(
            name="Target",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("planned", models.PositiveIntegerField(default=0)),
                ("passed", models.PositiveIntegerField(default=0)),
                ("failed", models.PositiveIntegerField(default=0)),
                ("error", models.PositiveIntegerField(default=0)),
                ("soft", models.PositiveIntegerField(default=0)),
                ("incomplete", models.PositiveIntegerField(default=0)),
                ("skipped", models.PositiveIntegerField(default=0)),
                ("content_hash", models.CharField(max_length=80)),
                (
                    "automation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="targets",
                        to="projects.automation",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddField(
            model_name="result",
            name="target",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="results",
                to="runs.target",
            ),
        ),
        migrations.CreateModel(
            name="TestRun",
            fields=[
                ("planned", models.PositiveIntegerField(default=0)),
                ("passed", models.PositiveIntegerField(default=0)),
                ("failed", models.PositiveIntegerField(default=0)),
                ("error", models.PositiveIntegerField(default=0)),
                ("soft", models.PositiveIntegerField(default=0)),
                ("incomplete", models.PositiveIntegerField(default=0)),
                ("skipped", models.PositiveIntegerField(default=0)),
                ("id", models.UUIDField(default=uuid.uuid4, primary_key=True, serialize=False)),
                ("by_ai", models.BooleanField(default=False)),
                ("environment", workbench.infra.fields.AnyText()),
                ("request", models.TextField(db_column="packed_request")),
                ("is_full", models.BooleanField(help_text="No filter left a case out.")),
                ("status", models.CharField(db_index=True, default="queued", max_length=16)),
                (
                    "stop",
                    models.CharField(
                        blank=True,
                        choices=[("cancelled", "Cancelled"), ("fail-fast", "Fail Fast")],
                        max_length=16,
                    ),
                ),
                (
                    "message",
                    workbench.infra.fields.AnyText(blank=True, help_text="Why it was interrupted."),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("finished_at", models.DateTimeField(null=True)),
                (
                    "automation",
                    models.ForeignKey(
                        help_text="Null: all of them.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="projects.automation",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="runs",
                        to="projects.project",
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="projects.revision",
                    ),
                ),
                (
                    "started_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="target",
            name="run",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="targets",
                to="runs.testrun",
            ),
        ),
        migrations.AddField(
            model_name="result",
            name="run",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="results",
                to="runs.testrun",
            ),
        ),
        migrations.CreateModel(
            name="Chunk",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting"),
                            ("queued", "Queued"),
                            ("leased", "Leased"),
                            ("done", "Done"),
                        ],
                        default="waiting",
                        max_length=8,
                    ),
                ),
                (
                    "due_at",
                    models.DateTimeField(
                        help_text="When a queue entry or a lease is given up.", null=True
                    ),
                ),
                (
                    "leases",
                    models.PositiveIntegerField(
                        default=0, help_text="Only the latest one may commit."
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="chunks",
                        to="runs.testrun",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="ChunkCases",
            fields=[
                (
                    "chunk",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="cases",
                        serialize=False,
                        to="runs.chunk",
                    ),
                ),
                ("first_position", models.PositiveIntegerField()),
                ("cases", models.TextField(db_column="packed")),
                (
                    "target",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="runs.target",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="testrun",
            index=models.Index(fields=["project", "-created_at"], name="run_newest_first"),
        ),
        migrations.AddIndex(
            model_name="result",
            index=models.Index(fields=["run", "position"], name="result_in_order"),
        ),
        migrations.AddIndex(
            model_name="result",
            index=models.Index(fields=["run", "rank", "position"], name="result_worst_first"),
        ),
        migrations.AddConstraint(
            model_name="result",
            constraint=models.UniqueConstraint(
                fields=("automation", "case_id", "target", "repeat"), name="one_result_each"
            ),
        ),
        migrations.AddIndex(
            model_name="chunk",
            index=models.Index(fields=["run", "state", "number"], name="chunk_by_state"),
        ),
        migrations.AddConstraint(
            model_name="chunk",
            constraint=models.UniqueConstraint(fields=("run", "number"), name="one_chunk_each"),
        ),
    ]
