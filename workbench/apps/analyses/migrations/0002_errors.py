from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("analyses", "0001_initial")]

    operations = [
        migrations.AddField(
            model_name="analysis",
            name="errors",
            field=models.PositiveIntegerField(help_text="How many Verify found.", null=True),
        ),
    ]
