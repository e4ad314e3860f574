from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("runs", "0011_pass_rates"),
    ]

    operations = [
        migrations.AddField(
            model_name="testrun",
            name="by_key",
            field=models.BooleanField(default=False, help_text="A program started it, as CI does."),
        ),
    ]
