import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("projects", "0009_folder"),
    ]

    operations = [
        migrations.AddField(
            model_name="member",
            name="group",
            field=models.CharField(
                blank=True,
                default="",
                help_text="Blank: the role was given by hand.",
                max_length=255,
            ),
        ),
        migrations.AddField(
            model_name="member",
            name="lapses_at",
            field=models.DateTimeField(
                help_text="A group's role gives no access after this, until the next sign-in.",
                null=True,
            ),
        ),
        migrations.CreateModel(
            name="GroupRole",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("group", models.CharField(max_length=255)),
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
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="group_roles",
                        to="projects.project",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("project", "group"), name="one_role_per_group")
                ],
            },
        ),
    ]
