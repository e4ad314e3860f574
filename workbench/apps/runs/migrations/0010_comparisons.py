from django.db import migrations, models

import workbench.infra.fields


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0009_replays"),
    ]

    operations = [
        migrations.AddField(
            model_name="target",
            name="variant",
            field=workbench.infra.fields.AnyText(
                blank=True, default="", help_text="Blank unless the run is a comparison."
            ),
        ),
        migrations.AddField(
            model_name="testrun",
            name="is_comparison",
            field=models.BooleanField(
                default=False,
                help_text="Of an assistant's variants, so it says nothing of the draft.",
            ),
        ),
    ]
