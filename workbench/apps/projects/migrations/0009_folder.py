from django.db import migrations, models

import workbench.infra.fields


class Migration(migrations.Migration):
    dependencies = [
        ("projects", "0008_require_tests"),
    ]

    operations = [
        migrations.AddField(
            model_name="project",
            name="folder",
            field=workbench.infra.fields.AnyText(
                blank=True, default="", help_text="Where it was uploaded from, if from here."
            ),
        ),
        migrations.AddField(
            model_name="project",
            name="has_code_on_disk",
            field=models.BooleanField(
                default=False, help_text="An agent's `path` leads out of the project."
            ),
        ),
    ]
