from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0008_secret_inputs"),
    ]

    operations = [
        migrations.AddField(
            model_name="result",
            name="replayed",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="target",
            name="is_replay",
            field=models.BooleanField(
                default=False,
                help_text="Recordings stood in for its models, so no gate goes by it.",
            ),
        ),
        migrations.AddField(
            model_name="target",
            name="replayed",
            field=models.PositiveIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="testrun",
            name="replayed",
            field=models.PositiveIntegerField(default=0),
        ),
    ]
