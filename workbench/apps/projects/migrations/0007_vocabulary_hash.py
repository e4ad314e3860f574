from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("projects", "0006_plans_and_invitations")]

    operations = [
        migrations.AddField(
            model_name="automation",
            name="vocabulary_hash",
            field=models.CharField(
                blank=True,
                default="",
                help_text="Of the names that its cases were read against.",
                max_length=64,
            ),
        ),
        migrations.AddIndex(
            model_name="case",
            index=models.Index(fields=["automation", "file"], name="case_by_file"),
        ),
    ]
