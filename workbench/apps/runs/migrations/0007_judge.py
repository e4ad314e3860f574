from django.db import migrations, models

_HELP = "The edition that judged it."


class Migration(migrations.Migration):
    dependencies = [("runs", "0006_warnings")]

    # The runs that are there get the first edition, and later ones the second.
    operations = [
        migrations.AddField(
            model_name="testrun",
            name="judge",
            field=models.PositiveSmallIntegerField(default=1, help_text=_HELP),
        ),
        migrations.AlterField(
            model_name="testrun",
            name="judge",
            field=models.PositiveSmallIntegerField(default=2, help_text=_HELP),
        ),
    ]
